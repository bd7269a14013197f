"""Language models behind one small protocol. A back end is imported when it is first named."""

from ice._models._llama_prefixes import forget_prefixes as forget_prefixes
from ice._models._machine import local_hardware as local_hardware
from ice._models._onnx import LocalReranker as LocalReranker
from ice._models._own import register_model as register_model
from ice._models._prices import (
    known_cost as known_cost,
    listed_cost as listed_cost,
    own_price as own_price,
    tokens_of as tokens_of,
)
from ice._models._protocol import (
    NO_USAGE as NO_USAGE,
    Chat as Chat,
    Completion as Completion,
    Embedder as Embedder,
    Embeddings as Embeddings,
    Message as Message,
    Model as Model,
    NoToolCallsError as NoToolCallsError,
    Scores as Scores,
    ToolCall as ToolCall,
    Usage as Usage,
)
from ice._models._providers import PROVIDERS as PROVIDERS
from ice._models._registry import load_embedder as load_embedder, load_model as load_model
from ice._models._schemas import json_values as json_values
from ice._models._text import as_plain_turns as as_plain_turns
