"""Start a debate, and write one out."""

from fvalues import F

from ice.recipes.primer.debate.types import *  # noqa: F403
from ice.recipes.primer.debate.types import Debate, Name


def initialize_debate(question: str) -> Debate:
    return [("Question", question), ("Alice", "I say yes."), ("Bob", "I say no.")]


def render_debate(debate: Debate, self_name: Name | None = None) -> str:
    turns = (("You" if name == self_name else name, message) for name, message in debate)
    return F("\n").join(F(f'{name}: "{message}"') for name, message in turns)
