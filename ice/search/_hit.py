"""What a search finds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Hit:
    """A passage. Its `source` is a URL, or a file and its line or page."""

    title: str
    text: str
    source: str
