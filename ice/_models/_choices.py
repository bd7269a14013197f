"""Put choices to a chat model, and read its reply."""

import itertools
from collections.abc import Sequence
from string import ascii_uppercase

from ice._models._protocol import Position
from ice._models._top_logprobs import weigh


def needs_labels(choices: Sequence[str]) -> bool:
    """Say whether two choices start so alike that a first token may not tell them apart."""
    names = sorted(choice.strip().casefold() for choice in choices)
    return any(
        b.startswith(a[:3]) or a.split()[0] == b.split()[0] for a, b in itertools.pairwise(names)
    )


class Menu:
    """Choices as they are, or each under a label of one token."""

    def __init__(self, choices: Sequence[str], *, labelled: bool) -> None:
        self._names = [choice.strip() for choice in choices]
        self.labelled = labelled
        self._labels = _labels(self._names) if labelled else []
        self.tokens = 16 + max(len(name.encode()) for name in self._names)

    @property
    def instruction(self) -> str:
        if not self._labels:
            return "It must be exactly one of these lines:\n" + "\n".join(self._names)
        lines = (f"{label}. {name}" for label, name in zip(self._labels, self._names, strict=True))
        return "It must be one of these options. Write only its label.\n" + "\n".join(lines)

    def weigh(self, reply: Sequence[Position]) -> list[float | None]:
        """Weigh each choice. Asked for a label, a model may still write the choice out."""
        weights = weigh(reply, [*self._names, *self._labels])
        count = len(self._names)
        return [sum(filter(None, weights[index::count])) or None for index in range(count)]

    def match(self, text: str) -> int | None:
        """Return the choice that `text` starts with."""
        weights = self.weigh([Position(text.encode(), {text.encode(): 0.0})])
        return next((index for index, weight in enumerate(weights) if weight), None)


def _labels(names: Sequence[str]) -> list[str]:
    """Pick letters or numbers that no choice starts with, so that a reply means one thing."""
    taken = {"".join(itertools.takewhile(str.isalnum, name.upper().lstrip("(["))) for name in names}
    letters = [letter for letter in ascii_uppercase if letter not in taken]
    numbers = (label for label in map(str, itertools.count(1)) if label not in taken)
    return list(itertools.islice(letters if len(letters) >= len(names) else numbers, len(names)))
