"""What goes into a recipe, and what comes out."""

from collections.abc import Awaitable, Callable
from typing import TypeAlias, TypeVar

from ice._values import UNKNOWN as UNKNOWN, Answer as Answer
from ice.errors import UsageError

N = TypeVar("N", int, float)

QuestionRecipe: TypeAlias = Callable[[str], Awaitable[str]]


def checked(question: str) -> str:
    """Return the question without the space around it, refusing an empty one."""
    text = "" if question is None else str(question).strip()
    if not text:
        raise UsageError('The question is empty. Ask one, such as "What is sqrt(2^8)?".')
    return text


def within(name: str, value: N, least: int, most: int) -> N:
    """Return a parameter's value, refusing one that is out of range."""
    if not least <= value <= most:
        raise UsageError(f"{name} cannot be {value}. Use {least} to {most}.", fatal=True)
    return value
