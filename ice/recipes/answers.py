"""What goes into a recipe, and what comes out."""

import inspect
from collections.abc import Awaitable, Callable
from typing import TypeAlias, TypeVar

from ice.agents import UNKNOWN as UNKNOWN, Answer as Answer
from ice.errors import UsageError
from ice.trace import notice

N = TypeVar("N", int, float)

QuestionRecipe: TypeAlias = Callable[[str], Awaitable[str]]


class NotInDocuments(Answer):
    """`UNKNOWN`, from a look in the user's own documents. No guess may take its place."""


def require_question(question: str) -> str:
    """Return the question without the space around it, refusing an empty one."""
    text = "" if question is None else str(question).strip()
    if not text:
        raise UsageError('The question is empty. Ask one, such as "What is sqrt(2^8)?".')
    return text


def require_range(name: str, value: N, least: int, most: int) -> N:
    """Return a parameter's value, refusing one that is out of range."""
    if not least <= value <= most:
        raise UsageError(f"{name} cannot be {value}. Use {least} to {most}.", fatal=True)
    return value


def unknown(why: str) -> str:
    """Say why there is no answer, and return `UNKNOWN`."""
    notice(why)
    return UNKNOWN


def asking(function: Callable[..., Awaitable[str]]) -> QuestionRecipe:
    """Give a recipe the question by that name, if it has it, and refuse one that needs more."""
    signature = inspect.signature(function)
    named = signature.parameters.get("question")
    by_name = named and named.kind is not named.POSITIONAL_ONLY
    try:
        signature.bind(question="") if by_name else signature.bind("")
    except TypeError as error:
        raise UsageError(
            f"The recipe must take a question alone ({error}). Wrap it in a recipe that does.",
            fatal=True,
        ) from None
    return (lambda question: function(question=question)) if by_name else function
