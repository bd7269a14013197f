"""A model that answers at random, but the same way for the same request."""

import random
from collections.abc import Sequence

from ice.models._protocol import Completion, Scores, Usage

_WORDS = ("amber", "brook", "cedar", "dune", "ember", "fjord", "grove", "heath", "isle", "knoll")


class FakeModel:
    concurrency = 64

    async def identity(self) -> str:
        return "fake"

    async def complete(
        self, prompt: str, *, stop: Sequence[str], max_tokens: int, temperature: float, seed: int
    ) -> Completion:
        words = random.Random(seed).choices(_WORDS, k=min(4, max_tokens))
        return Completion(" ".join(words), False, _usage(prompt, len(words)))

    async def score(self, prompt: str, choices: Sequence[str], *, seed: int) -> Scores:
        generator = random.Random(seed)
        return Scores([generator.random() for _ in choices], "fake", None, _usage(prompt, 1))


def _usage(prompt: str, output_tokens: int) -> Usage:
    return Usage("fake", len(prompt.split()), output_tokens, cost=0.0)
