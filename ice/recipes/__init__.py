"""The recipes that ship. Each takes `question`, and returns the answer as a string."""

from ice.recipes._actions import ACTIONS, Action
from ice.recipes._amplify import amplify
from ice.recipes._answer import UNKNOWN, Answer, QuestionRecipe
from ice.recipes._computation import computation
from ice.recipes._debate import debate
from ice.recipes._direct import direct
from ice.recipes._dispatch import dispatch
from ice.recipes._iterative import iterative
from ice.recipes._paper_qa import find, paper_qa
from ice.recipes._reasoning import reasoning
from ice.recipes._route import route
from ice.recipes._search import search
from ice.recipes._verify import verify
from ice.recipes._vote import vote

__all__ = [
    "ACTIONS",
    "UNKNOWN",
    "Action",
    "Answer",
    "QuestionRecipe",
    "amplify",
    "computation",
    "debate",
    "direct",
    "dispatch",
    "find",
    "iterative",
    "paper_qa",
    "reasoning",
    "route",
    "search",
    "verify",
    "vote",
]
