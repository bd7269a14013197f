"""The agent: what a recipe asks. Behind it stands a model, a person, or both."""

from ice.agents._agent import Agent
from ice.agents._names import embedding_model
from ice.agents._people import NotApprovedException, approve
from ice.agents._probabilities import Probabilities
from ice.agents._reply import Reply
from ice.agents._terminal import NoAnswerError
from ice.agents._typed_dicts import admit_typed_dicts
from ice.models import ToolCall

__all__ = [
    "Agent",
    "NoAnswerError",
    "NotApprovedException",
    "Probabilities",
    "Reply",
    "ToolCall",
    "admit_typed_dicts",
    "approve",
    "embedding_model",
]
