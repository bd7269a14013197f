"""Let a closed step's labelled inputs vote on a new one, by how near they are in meaning.

It is kernel ridge regression: near inputs count for more, and ten that say the same thing share
one voice. Unlike a plain count of neighbours, it can also say what each labelled input would get
from the others, which is what its weight is fitted on.
"""

import asyncio
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias

from ice import settings
from ice._async import loop_local
from ice._models import NO_USAGE, Usage, load_embedder
from ice._values import Plain
from ice.agents._names import embedding_model
from ice.agents._tuning import MAX_VOTERS, portable
from ice.trace import Effect, Outcome, perform

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Array: TypeAlias = "NDArray[np.float64]"

RIDGE = 0.1
NEAREST = 3
ENGLISH = "local:sentence-transformers/all-MiniLM-L6-v2"
"""It sorts short English texts better than the default, which is made to search any language."""

# Tuning asks about the same texts once for each fold. A vector goes with its embedder's own name.
_vectors: OrderedDict[tuple[str, str], tuple[str, Array]] = OrderedDict()


def embedders() -> list[str]:
    """Name the embedders that a vote may use. A tuning only chooses among these."""
    name = embedding_model()
    return [name, ENGLISH] if name == "local" and not settings.current().embedding_model else [name]


class Voters:
    """Labelled inputs, embedded on first use."""

    def __init__(self, voters: Mapping[str, Sequence[str]], embedder: str) -> None:
        self._name = embedder
        self.choices = list(voters)
        self._labelled = [(text, choice) for choice in voters for text in voters[choice]]
        self._ready = False

    async def vote(self, text: str) -> Plain:
        """Return each choice's `votes`, the `nearest` inputs, and the `embedder`'s own name."""

        async def execute(seed: int) -> Outcome:
            spent = await self._prepare()
            [vector], embedder, usage = await _embed(self._name, [text])
            nearness = self._kernel(self._points @ vector)
            votes = (nearness @ self._voices).round(4).tolist()
            result = {
                "votes": dict(zip(self.choices, votes, strict=True)),
                "nearest": [list(self._labelled[i]) for i in (-nearness).argsort()[:NEAREST]],
                "embedder": embedder,
            }
            return _if_paid(result, spent + usage)

        request = {"text": text}
        return await perform(
            Effect(kind="vote", function=Voters.vote, request=request, execute=execute)
        )

    async def left_out(self) -> tuple[Array, str]:
        """Return the votes that each labelled input gets from the others, and the embedder."""

        async def execute(seed: int) -> Outcome:
            return _if_paid(None, await self._prepare())

        await perform(Effect(kind="vote", function=Voters.left_out, request={}, execute=execute))
        return self._left_out, self._embedder

    async def _prepare(self) -> Usage:
        async with loop_local(Voters, asyncio.Lock):
            if self._ready:
                return NO_USAGE
            texts = [text for text, _ in self._labelled]
            self._points, self._embedder, usage = await _embed(self._name, texts)
            await asyncio.to_thread(self._solve)
            self._ready = True
            return usage

    def _solve(self) -> None:
        import numpy as np

        cosines = self._points @ self._points.T
        # Embedders differ in how far apart they put unrelated texts.
        self._spread = max(float((1 - cosines).mean()), 1e-6)
        marks = np.array([[own == each for each in self.choices] for _, own in self._labelled])
        targets = marks - 1 / len(self.choices)
        inverse = np.linalg.inv(self._kernel(cosines) + RIDGE * np.eye(len(cosines)))
        self._voices = inverse @ targets
        self._left_out = targets - self._voices / np.diag(inverse)[:, None]

    def _kernel(self, cosines: Array) -> Array:
        import numpy as np

        return np.exp((cosines - 1) / self._spread)


async def _embed(name: str, texts: Sequence[str]) -> tuple[Array, str, Usage]:
    import numpy as np

    known = {text: _vectors[name, text] for text in texts if (name, text) in _vectors}
    usage = NO_USAGE
    if new := [text for text in dict.fromkeys(texts) if text not in known]:
        found = await load_embedder(name).embed([text or "." for text in new])
        usage = found.usage
        for text, vector in zip(new, map(np.array, found.vectors), strict=True):
            unit = vector / (np.linalg.norm(vector) or 1)
            known[text] = _vectors[name, text] = portable(usage.model), unit
        while len(_vectors) > 2 * MAX_VOTERS:
            _vectors.popitem(last=False)
    return np.array([known[text][1] for text in texts]), known[texts[0]][0], usage


def _if_paid(result: Plain, usage: Usage) -> Outcome:
    """As in a search, only embedding that is paid for counts against a budget."""
    return Outcome(result) if usage.cost == 0 else Outcome(result, **vars(usage))
