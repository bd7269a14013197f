"""What a back end must provide."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class Usage:
    """Who answered, and what it took."""

    model: str
    input_tokens: int
    output_tokens: int
    cost: float | None = None


@dataclass(frozen=True)
class Completion:
    """Text that continues a prompt. `truncated` means that the token limit ended it."""

    text: str
    truncated: bool
    usage: Usage


@dataclass(frozen=True)
class Scores:
    """A weight for each choice, in order, not yet normalised; None for one that was not seen."""

    weights: Sequence[float | None]
    method: str
    coverage: float | None
    usage: Usage


class Model(Protocol):
    """A model. Making one does no I/O, and it may be used from any event loop."""

    concurrency: int
    """How many requests it can usefully take at once."""

    async def identity(self) -> str:
        """Name the endpoint and the model that will answer, without loading it."""

    async def complete(
        self, prompt: str, *, stop: Sequence[str], max_tokens: int, temperature: float, seed: int
    ) -> Completion:
        """Continue `prompt`. The text may run past `stop`; the agent cuts it."""

    async def score(self, prompt: str, choices: Sequence[str], *, seed: int) -> Scores:
        """Weigh each choice as the continuation of `prompt`."""
