"""An answer that knows how it was found."""

from collections.abc import Iterable, Mapping
from typing import Any, Self


class Answer(str):
    """An answer's text. If a recipe returns one, the rest is stored with the run."""

    sources: tuple[Any, ...]
    """The passages that support it, as `Hit`s."""
    actions: dict[str, float]
    """The probability of each action, if it came by dispatch."""
    confidence: float | None
    """How likely it is to be right, from 0 to 1, where the recipe can say."""

    def __new__(
        cls,
        text: str,
        *,
        sources: Iterable[Any] = (),
        actions: Mapping[str, float] | None = None,
        confidence: float | None = None,
    ) -> Self:
        answer = super().__new__(cls, text)
        answer.sources = tuple(sources or getattr(text, "sources", ()))
        answer.actions = dict(actions or getattr(text, "actions", {}))
        answer.confidence = getattr(text, "confidence", None) if confidence is None else confidence
        return answer

    @property
    def details(self) -> dict[str, Any]:
        """The sources, the confidence and the actions, by name."""
        return {"sources": self.sources, "confidence": self.confidence, "actions": self.actions}


UNKNOWN = "I don't know"
