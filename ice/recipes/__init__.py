"""The recipes that ship. Each takes `question`, and returns the answer as a string.

A module that other recipes build on has no underscore, so that a copy of any recipe imports
nothing private.
"""

from ice.recipes._amplify import amplify
from ice.recipes._computation import computation
from ice.recipes._debate import debate
from ice.recipes._direct import direct
from ice.recipes._iterative import iterative
from ice.recipes._paper_qa import find, paper_qa
from ice.recipes._verify import verify
from ice.recipes._vote import vote
from ice.recipes.actions import ACTIONS, Action
from ice.recipes.answers import UNKNOWN, Answer, QuestionRecipe, asking as asking
from ice.recipes.citations import citation as citation
from ice.recipes.dispatching import dispatch
from ice.recipes.follow_ups import standalone as standalone
from ice.recipes.reading import search
from ice.recipes.routing import route
from ice.recipes.thinking import reasoning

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
