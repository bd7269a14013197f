"""The agent: what a recipe asks. Behind it stands a model, a person, or both."""

from ice._models import ToolCall
from ice.agents._agent import Agent
from ice.agents._people import NotApprovedException, approve
from ice.agents._probabilities import Probabilities
from ice.agents._reply import Reply
from ice.agents._terminal import NoAnswerError

__all__ = [
    "Agent",
    "NoAnswerError",
    "NotApprovedException",
    "Probabilities",
    "Reply",
    "ToolCall",
    "approve",
]
