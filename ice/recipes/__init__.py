"""The recipes that ship. Each takes `question`, and returns the answer as a string."""

from ice.recipes._actions import ACTIONS, Action
from ice.recipes._answer import UNKNOWN, Answer
from ice.recipes._computation import computation
from ice.recipes._direct import direct
from ice.recipes._dispatch import dispatch
from ice.recipes._loading import load_recipe
from ice.recipes._reasoning import reasoning
from ice.recipes._route import route
from ice.recipes._search import search

__all__ = [
    "ACTIONS",
    "UNKNOWN",
    "Action",
    "Answer",
    "computation",
    "direct",
    "dispatch",
    "load_recipe",
    "reasoning",
    "route",
    "search",
]
