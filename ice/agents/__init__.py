"""The agent: what a recipe asks. Behind it stands a model, a person, or both."""

from ice._models import ToolCall, register_model
from ice._values import UNKNOWN as UNKNOWN, Answer as Answer
from ice.agents._again import ask_again as ask_again, was_asked_of as was_asked_of
from ice.agents._agent import Agent, answer_task as answer_task
from ice.agents._names import embedding_model as embedding_model
from ice.agents._people import NotApprovedException, approve
from ice.agents._probabilities import Probabilities
from ice.agents._profile import profile
from ice.agents._reply import Reply, Shape as Shape
from ice.agents._script import (
    Script as Script,
    UnscriptedError as UnscriptedError,
    choice_name as choice_name,
    script as script,
)
from ice.agents._task import Example as Example, Task as Task
from ice.agents._terminal import NoAnswerError
from ice.agents._tuned import log_of as log_of
from ice.agents._tuning import (
    MAX_VOTERS as MAX_VOTERS,
    Calibration as Calibration,
    Taught as Taught,
    TunedStep as TunedStep,
    Tuning as Tuning,
    fingerprint as fingerprint,
    inputs_key as inputs_key,
    portable as portable,
    read_tuning as read_tuning,
    voted_text as voted_text,
)
from ice.agents._typed_dicts import admit_typed_dicts as admit_typed_dicts
from ice.agents._vote import Voters as Voters, embedders as embedders

__all__ = [
    "Agent",
    "NoAnswerError",
    "NotApprovedException",
    "Probabilities",
    "Reply",
    "ToolCall",
    "approve",
    "profile",
    "register_model",
]
