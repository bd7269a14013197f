"""Find the values whose example phrases are nearest in meaning to a text."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ice._text import split_sentences
from ice._values import digest
from ice.agents import embedding_model
from ice.errors import UsageError
from ice.recipe import recipe
from ice.tools._scope import current_scope
from ice.tools._tool import Tool
from ice.trace import Effect, Outcome, notice, perform

if TYPE_CHECKING:
    from numpy.typing import NDArray

V = TypeVar("V")

RECENT_PROMPTS = 5
AGE_PENALTY = 1.1


class Index(Generic[V]):
    """An async function from a text to a list of `values`, nearest first.

    Args:
        values: A mapping from each value to its phrases; or tools, functions or strings, whose
            phrases are their examples and descriptions, their docstrings, or themselves.
        limit: How many values to return. By default all, however far.
        phrases: Gives the phrases of any other kind of value.
        distance: Compares two embeddings. By default, cosine distance.
    """

    def __init__(
        self,
        values: Mapping[V, str | Sequence[str]] | Iterable[V],
        *,
        limit: int | None = None,
        phrases: Callable[[V], str | Sequence[str]] | None = None,
        distance: "Callable[[NDArray[Any], NDArray[Any]], float] | None" = None,
    ) -> None:
        if isinstance(values, str):
            raise UsageError('An index takes several values, such as {"stop": ["Goodbye."]}.')
        if limit is not None and limit < 1:
            raise UsageError(f"An index's limit must be at least 1, not {limit}.")
        self.values: list[V] = list(values)
        self.limit = limit
        self._distance = distance
        self._phrases: list[str] = []
        self._owners: list[int] = []
        self._embeddings: dict[str, NDArray[Any]] = {}
        find = phrases or (values.__getitem__ if isinstance(values, Mapping) else _own_phrases)
        for position, value in enumerate(self.values):
            found = find(value) or ()
            texts = [
                text for text in ([found] if isinstance(found, str) else found) if text.strip()
            ]
            if not texts:
                notice(f"{value!r} has no phrase, so the index will never find it.", warning=True)
            self._phrases += texts
            self._owners += [position] * len(texts)
        self._digest = digest(self._phrases, self._owners, getattr(distance, "__name__", None))

    def __repr__(self) -> str:
        return f"<Index of {len(self.values)} values and {len(self._phrases)} phrases>"

    async def __call__(self, text: str | None = None) -> list[V]:
        """Return the nearest values. With no text, go by the context's recent prompts."""
        return [value for value, _ in await self.scores(text)]

    async def scores(self, text: str | None = None) -> list[tuple[V, float]]:
        """Return the nearest values, each with 1 minus its distance: by default, the cosine."""
        if text is not None:
            return await self._nearest({text: 1.0} if text.strip() else {}, self.limit)
        context = current_scope()
        said = context.history if context else []
        return await self._rank([m["content"] for m in said if m["role"] == "user"], self.limit)

    async def _rank(self, prompts: Sequence[str], limit: int | None) -> list[tuple[V, float]]:
        """Score the values by the sentences of the last prompts, the older counting for less."""
        weights: dict[str, float] = {}
        for age, prompt in enumerate(reversed(prompts[-RECENT_PROMPTS:])):
            for sentence in chain.from_iterable(map(split_sentences, prompt.splitlines())):
                if sentence.strip():
                    weights.setdefault(sentence.strip(), AGE_PENALTY**age)
        return await self._nearest(weights, limit)

    async def prepare(self) -> None:
        """Embed the phrases now, rather than at the first query."""
        if self._phrases:
            await self._embedded()

    async def _nearest(self, queries: dict[str, float], limit: int | None) -> list[tuple[V, float]]:
        if not queries:
            raise UsageError(
                "The index has nothing to look for. Give it a text, or ask in a Context that has"
                " a history."
            )
        if not self._phrases:
            return []

        async def execute(seed: int) -> Outcome:
            return Outcome(await self._measure(queries, limit))

        # One effect, so that a run replays alike whether or not the phrases were embedded by then.
        request = {"queries": queries, "limit": limit, "index": self._digest}
        found = await perform(
            Effect(kind="index", function=nearest, request=request, execute=execute)
        )
        return [(self.values[each["position"]], each["score"]) for each in found]

    async def _measure(self, queries: dict[str, float], limit: int | None) -> list[dict[str, Any]]:
        import numpy as np

        phrases = await self._embedded()
        asked = np.array(await recipe.agent().embed(texts=list(queries)))
        if self._distance:
            distances = np.array([[self._distance(a, p) for a in asked] for p in phrases])
        else:
            distances = 1 - phrases @ asked.T
        # Rounded, so that equal phrases tie whatever the order of the additions.
        best = (distances * list(queries.values())).min(axis=1).round(6)
        found: dict[int, dict[str, Any]] = {}
        for row in np.argsort(best, kind="stable"):
            position, score = self._owners[row], round(1 - float(best[row]), 6)
            found.setdefault(
                position, {"position": position, "phrase": self._phrases[row], "score": score}
            )
            if len(found) == limit:
                break
        return list(found.values())

    async def _embedded(self) -> "NDArray[Any]":
        import numpy as np

        embedder = embedding_model()
        if embedder not in self._embeddings:
            self._embeddings[embedder] = np.array(await recipe.agent().embed(texts=self._phrases))
        return self._embeddings[embedder]


def nearest() -> None:
    """A look-up in an index: the best phrase of each of the nearest values."""


def _own_phrases(value: object) -> Sequence[str]:
    if isinstance(value, Tool):
        return [*value.examples, value.description]
    if isinstance(value, str):
        return [value]
    return [inspect.getdoc(value) or ""] if inspect.isroutine(value) else []
