"""What goes into a recipe, and what comes out."""

from collections.abc import Iterable, Mapping
from typing import Self

from ice.errors import UsageError
from ice.search import Hit

UNKNOWN = "I don't know"


class Answer(str):
    """An answer's text, which also knows how it was found."""

    sources: tuple[Hit, ...]
    """The passages that it was read from."""
    actions: dict[str, float]
    """The probability of each action, if it came by dispatch."""

    def __new__(
        cls, text: str, *, sources: Iterable[Hit] = (), actions: Mapping[str, float] | None = None
    ) -> Self:
        answer = super().__new__(cls, text)
        answer.sources = tuple(sources or getattr(text, "sources", ()))
        answer.actions = dict(actions or getattr(text, "actions", {}))
        return answer


def checked(question: str) -> str:
    """Return the question without the space around it, refusing an empty one."""
    text = "" if question is None else str(question).strip()
    if not text:
        raise UsageError('The question is empty. Ask one, such as "What is sqrt(2^8)?".')
    return text
