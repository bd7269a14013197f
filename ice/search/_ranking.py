"""Rank local passages by their words and their meaning together."""

import functools
from collections.abc import Sequence
from pathlib import Path

from ice import settings
from ice._async import in_daemon_thread
from ice._models import Usage, load_embedder
from ice.agents import embedding_model
from ice.errors import ModelError
from ice.search._hit import Hit
from ice.search._index import Candidate, PassageIndex
from ice.trace import notice

SHORTLIST = 24
"""In a large collection only the best by words are embedded, so a first search is quick."""
EMBED_ALL = 200
"""Up to this many passages all are, so one can be found that shares no word with the query."""
NEAR = 0.3
"""The cosine similarity that such a passage needs."""

_unavailable: set[str] = set()


async def search_documents(root: Path, query: str, limit: int) -> tuple[list[Hit], Usage | None]:
    """Return the best passages under `root`, and what embedding them took."""
    index, name = PassageIndex(root, settings.current().traces), embedding_model()
    if name != "fake" and name not in _unavailable:  # The fake model knows no meanings.
        try:
            return await _by_both(index, name, query, limit)
        except ModelError as error:
            if name not in _unavailable:
                notice(f"Documents are ranked by words alone. {error}", warning=True)
            if error.fatal:
                _unavailable.add(name)
    found = await in_daemon_thread(lambda: index.candidates(query, limit))
    return [candidate.hit for candidate in found], None


async def _by_both(
    index: PassageIndex, name: str, query: str, limit: int
) -> tuple[list[Hit], Usage | None]:
    embedder = load_embedder(name)
    model = await embedder.identity()
    few = settings.number("ICE_EMBED_ALL", EMBED_ALL, least=0)
    shortlist = max(SHORTLIST, limit)
    found = await in_daemon_thread(lambda: index.candidates(query, shortlist, model, few))
    if not found:
        return [], None
    new = [candidate for candidate in found if candidate.vector is None]
    embedded = await embedder.embed([query, *(candidate.text for candidate in new)])
    rank = functools.partial(_rank, index, model, found, new, embedded.vectors)
    return (await in_daemon_thread(rank))[:limit], embedded.usage


def _rank(
    index: PassageIndex,
    model: str,
    found: list[Candidate],
    new: list[Candidate],
    embedded: Sequence[Sequence[float]],
) -> list[Hit]:
    import numpy as np

    vectors = np.array(embedded, np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    for candidate, vector in zip(new, vectors[1:], strict=True):
        candidate.vector = vector.tobytes()
    index.keep(model, new)
    best = max(candidate.words for candidate in found) or 1.0
    scored = []
    for candidate in found:
        meaning = float(np.frombuffer(candidate.vector or b"", np.float32) @ vectors[0])
        if candidate.words or meaning >= NEAR:
            scored.append((candidate.words / best + meaning, candidate.hit))
    return [hit for _, hit in sorted(scored, key=lambda pair: -pair[0])]
