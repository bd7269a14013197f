"""Put hits in order by a model that reads each together with the query, as an effect."""

from typing import Any

from ice import settings
from ice._models import LocalReranker
from ice._values import Plain
from ice.agents import embedding_model
from ice.errors import ModelError, UsageError
from ice.trace import Effect, Outcome, notice, perform

CANDIDATES = 12

_unavailable: set[str] = set()


def reranker(*, web: bool = False) -> str | None:
    """Name the reranker in force.

    By default there is none beside the fake embedding model, nor for the web, whose engines have
    ranked their hits already.
    """
    name = settings.current().reranker or (
        "none" if web or embedding_model() == "fake" else "local"
    )
    if name.partition(":")[0].strip().lower() != "local" and name.lower() != "none":
        raise UsageError(
            f"Unknown reranker {name!r}. Set --reranker or ICE_RERANKER to local, local:<hub"
            " repository or folder> or none.",
            fatal=True,
        )
    return None if name.lower() == "none" else name


async def rerank(query: str, hits: list[dict[str, Any]], limit: int) -> Plain:
    """Return the best `limit` hits, each scored from 0 to 1 by how well it answers the query."""
    name = reranker() or "local"
    model = LocalReranker(name.partition(":")[2].strip())
    unscored = [{key: hit[key] for key in ("title", "text", "source")} for hit in hits]

    async def execute(seed: int) -> Outcome:
        try:
            if name not in _unavailable:
                texts = [f"{hit['title']}\n{hit['text']}" for hit in hits]
                odds = enumerate(await model.odds(query, texts), 1)
                # The order that they came in is evidence too: the odds are divided by the rank.
                scores = [each / (each + rank) for rank, each in odds]
                ranked = sorted(zip(scores, unscored, strict=True), key=lambda pair: -pair[0])
                found = [{**hit, "score": round(score, 6)} for score, hit in ranked[:limit]]
                return Outcome(found, model=model.name)
        except ModelError as error:
            if name not in _unavailable:
                notice(f"Hits are not reranked. {error}", warning=True)
            _unavailable.add(name)
        return Outcome(hits[:limit])

    request = {"query": query, "hits": unscored, "limit": limit}
    return await perform(
        Effect(kind="search", function=rerank, request=request, execute=execute, provider=name)
    )
