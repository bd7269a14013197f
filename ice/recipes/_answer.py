"""What goes into a recipe, and what comes out."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Self, TypeAlias, TypeVar

from ice.errors import UsageError
from ice.search import Hit

N = TypeVar("N", int, float)

QuestionRecipe: TypeAlias = Callable[[str], Awaitable[str]]

UNKNOWN = "I don't know"


class Answer(str):
    """An answer's text, which also knows how it was found."""

    sources: tuple[Hit, ...]
    """The passages that it was read from."""
    actions: dict[str, float]
    """The probability of each action, if it came by dispatch."""
    confidence: float | None
    """The judge's or the checker's probability, or the share of the votes."""

    def __new__(
        cls,
        text: str,
        *,
        sources: Iterable[Hit] = (),
        actions: Mapping[str, float] | None = None,
        confidence: float | None = None,
    ) -> Self:
        answer = super().__new__(cls, text)
        answer.sources = tuple(sources or getattr(text, "sources", ()))
        answer.actions = dict(actions or getattr(text, "actions", {}))
        answer.confidence = getattr(text, "confidence", None) if confidence is None else confidence
        return answer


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
