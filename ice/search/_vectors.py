"""Embed an index's passages, and find those nearest to a query."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ice._async import in_daemon_thread
from ice._models import NO_USAGE, Embedder
from ice.errors import ModelError
from ice.search._index import Index, Stored

_BATCH = 32


@dataclass(frozen=True)
class Vectors:
    """One model's vectors, of length 1, for the passages with these `ids`, which ascend."""

    ids: NDArray[np.int64]
    matrix: NDArray[np.float32]

    @classmethod
    def load(cls, index: Index, model: str) -> "Vectors":
        ids, data = [], bytearray()
        for number, vector in index.vectors(model):
            ids.append(number)
            data += vector
        matrix = np.frombuffer(data, np.float32).reshape(len(ids), -1 if ids else 0)
        return cls(np.array(ids, np.int64), matrix)

    def similarities(
        self, query: NDArray[np.float32], count: int, others: Sequence[int]
    ) -> dict[int, float]:
        """Return the cosines of the nearest `count` passages, and of any of `others` held here."""
        if not len(self.ids):
            return {}
        if self.matrix.shape[1] != len(query):
            raise ModelError("The embedding model has changed under its name. Delete its index.")
        # Not `@`: its threads would spin on the language model's cores.
        cosines = np.einsum("ij,j->i", self.matrix, query)
        nearest = np.argpartition(-cosines, min(count, len(cosines) - 1))[:count]
        rows = np.append(nearest, np.searchsorted(self.ids, others).clip(max=len(cosines) - 1))
        wanted = {*self.ids[nearest].tolist(), *others}
        found = zip(self.ids[rows].tolist(), cosines[rows].tolist(), strict=True)
        return {number: cosine for number, cosine in found if number in wanted}


class Embedding:
    """Embeds for one search or one renewal, and adds up the `usage`."""

    def __init__(self, embedder: Embedder, model: str, index: Index) -> None:
        self._embedder, self.model, self._index = embedder, model, index
        self.usage = NO_USAGE

    async def of(self, texts: Sequence[str]) -> NDArray[np.float32]:
        found = await self._embedder.embed(texts)
        self.usage += found.usage
        vectors = np.array(found.vectors, np.float32, ndmin=2)
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        if len(vectors) != len(texts) or not np.all((lengths > 0) & np.isfinite(lengths)):
            raise ModelError(f"{found.usage.model} did not embed every text.")
        return np.asarray(vectors / lengths)

    async def store(self, passages: Sequence[Stored]) -> NDArray[np.float32]:
        vectors = await self.of([f"{each.title}\n{each.text}" for each in passages])
        kept = {each.key: row.tobytes() for each, row in zip(passages, vectors, strict=True)}
        await in_daemon_thread(lambda: self._index.keep(self.model, kept))
        return vectors

    async def store_missing(
        self, *, deadline: float = math.inf, progress: Callable[[int], None] = lambda done: None
    ) -> int:
        """Embed the passages that have no vector, in batches, and return how many there were."""
        done, after, missing = 0, 0, partial(self._index.unembedded, self.model, count=_BATCH)
        while time.monotonic() < deadline:
            if not (batch := await in_daemon_thread(partial(missing, after))):
                break
            await self.store(batch)
            done, after = done + len(batch), batch[-1].id
            progress(done)
        return done
