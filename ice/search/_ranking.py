"""Rank local passages by their words and their meaning together."""

import os

from ice import settings
from ice._async import in_daemon_thread, queued
from ice._models import NO_USAGE, Usage, load_embedder
from ice.agents import embedding_model
from ice.errors import ModelError
from ice.search._collection import Collection, collection_of
from ice.search._documents import Documents
from ice.search._hit import Hit
from ice.search._index import storable
from ice.search._words import query_terms
from ice.trace import notice

POOL = 50
"""How many passages words put forward, and how many meaning does."""
MEANING = 0.6
"""Its share of a score. Words have the rest."""

_unavailable: set[str] = set()


async def search_documents(documents: Documents, query: str, count: int) -> tuple[list[Hit], Usage]:
    """Return the best passages, with scores from 0 to 1, and what embedding took."""
    collection, pool = collection_of(documents, settings.current().traces), max(POOL, count)
    with queued():
        await in_daemon_thread(lambda: collection.renew(documents))
    words = await in_daemon_thread(lambda: collection.index.matching(query_terms(query), pool))
    best = max(words.values(), default=0.0)
    scores = {number: score / best for number, score in words.items()}
    name, usage = embedding_model(), NO_USAGE
    # The fake model knows no meanings.
    if name != "fake" and name not in _unavailable:
        try:
            cosines, usage = await _cosines(collection, documents, name, query, list(words), pool)
            scores = _fused(scores, cosines)
        except ModelError as error:
            if name not in _unavailable:
                notice(f"Documents are ranked by words alone. {error}", warning=True)
            if error.fatal:
                _unavailable.add(name)
    found = await in_daemon_thread(lambda: collection.index.passages(scores))
    hits: dict[str, Hit] = {}  # By key, so that a copy takes no second place.
    for each in sorted(found, key=lambda each: (-scores[each.id], each.file, each.id)):
        if len(hits) < count and each.key not in hits:
            source = storable(documents.cited(os.fsdecode(each.file))) + each.place
            hits[each.key] = Hit(each.title, each.text, source, round(scores[each.id], 4))
    return list(hits.values()), usage


async def _cosines(
    collection: Collection, documents: Documents, name: str, query: str, ids: list[int], pool: int
) -> tuple[dict[int, float], Usage]:
    """Return the query's similarity to the nearest passages, and to those with these `ids`."""
    from ice.search._vectors import Embedding

    embedder = load_embedder(name)
    embedding = Embedding(embedder, await embedder.identity(), collection.index)
    [asked] = await embedding.of([query])
    vectors = await collection.vectors(documents, embedding)
    cosines = await in_daemon_thread(lambda: vectors.similarities(asked, pool, ids))
    waiting = [number for number in ids if number not in cosines]
    if waiting and (late := await in_daemon_thread(lambda: collection.index.passages(waiting))):
        found = await embedding.store(late) @ asked
        cosines |= zip((each.id for each in late), found.tolist(), strict=True)
    return cosines, embedding.usage


def _fused(words: dict[int, float], cosines: dict[int, float]) -> dict[int, float]:
    """Each model has its own range of cosines, so they are stretched from 0 to 1."""
    low, high = min(cosines.values(), default=0), max(cosines.values(), default=0)
    return {
        number: MEANING * ((cosine - low) / (high - low) if high > low else 1)
        + (1 - MEANING) * words.get(number, 0)
        for number, cosine in cosines.items()
    }
