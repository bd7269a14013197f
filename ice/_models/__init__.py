"""Language models behind one small protocol. A back end is imported when it is first named."""

from ice._models._llama_prefixes import forget_prefixes as forget_prefixes
from ice._models._machine import local_hardware as local_hardware
from ice._models._onnx import LocalReranker as LocalReranker
from ice._models._own import register_model
from ice._models._prices import listed_cost as listed_cost, own_price as own_price
from ice._models._protocol import (
    NO_USAGE,
    Chat,
    Completion,
    Embedder,
    Embeddings,
    Message,
    Model,
    NoToolCallsError as NoToolCallsError,
    Prediction,
    Scores,
    ToolCall,
    Usage,
)
from ice._models._providers import PROVIDERS
from ice._models._registry import load_embedder, load_model
from ice._models._schemas import json_values as json_values
from ice._models._text import as_plain_turns

__all__ = [
    "NO_USAGE",
    "PROVIDERS",
    "Chat",
    "Completion",
    "Embedder",
    "Embeddings",
    "Message",
    "Model",
    "Prediction",
    "Scores",
    "ToolCall",
    "Usage",
    "as_plain_turns",
    "load_embedder",
    "load_model",
    "register_model",
]
