"""What a search finds."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Hit:
    """A passage. Its `source` is a URL, or a file and its line or page."""

    title: str
    text: str
    source: str
    score: float | None = field(default=None, compare=False)
    """How well it matched the query. Scores of one search can be compared; higher is better."""
    quote: str | None = field(default=None, compare=False)
    """Among an answer's sources, the words of `text` that support the answer."""
