"""Send a query to the service in the `search` setting, as an effect."""

import os
import re
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeAlias

from ice import settings
from ice._values import Plain, digest
from ice.errors import UsageError
from ice.search._hit import Hit
from ice.search._reranking import CANDIDATES, rerank, reranker
from ice.trace import Effect, Outcome, notice, perform

if TYPE_CHECKING:
    from ice.paper import Paper
    from ice.search._documents import Documents, Files

WEB_CACHE_SECONDS = 3600

_WEB = {
    "ddgs": "ddgs, which asks DuckDuckGo and other engines",
    "wikipedia": "Wikipedia",
    "serpapi": "SerpAPI",
    "tavily": "Tavily",
    "searxng": "SearXNG",
}

OwnSearch: TypeAlias = Callable[[str, int], Awaitable[Sequence[Hit]]]

_own: dict[str, OwnSearch] = {}
_announced: set[tuple[str, str]] = set()


def register_search(name: str, search: OwnSearch) -> None:
    """Let the setting `search=name` mean `await search(query, limit)`, which returns hits."""
    if not re.fullmatch(r"[\w.-]+", name) or name.lower() in (*_WEB, "docs", "none"):
        raise UsageError(f"A search cannot be named {name!r}. Give it one word of its own.")
    _own[name.lower()] = search


def searches() -> Literal["documents", "web", "nothing"]:
    """Say what the `search` setting looks in. A registered search counts as documents."""
    name, _ = _split(settings.current().search)
    return "nothing" if name == "none" else "web" if name in _WEB else "documents"


def fingerprint() -> str | None:
    """Return a value that changes when a document under `docs:` does. It opens no file."""
    name, place = _split(settings.current().search)
    if name != "docs" or not place:
        return None
    return digest(sorted(files_at(place).stamps().items()))


def files_at(place: str | os.PathLike[str]) -> "Files":
    from ice.search._documents import Files

    return Files(Path(place).expanduser(), settings.current().traces)


async def retrieve(
    query: str, limit: int = 5, *, within: "Paper | str | os.PathLike[str] | None" = None
) -> list[Hit]:
    """Return up to `limit` passages, best first. The query is plain words, with no operators.

    It looks `within` a paper, file or folder, or else where the `search` setting says. With a
    reranker, a hit's score is from 0 to 1, and means much the same in every search: under 0.01,
    a passage seldom helps. Without one, it only orders the hits of one search.
    """
    if limit < 1:
        raise UsageError(f"limit must be at least 1, but it is {limit}.")
    service, documents = _looked_in(within)
    name, place = _split(service)
    reranked = reranker(web=name in _WEB) is not None
    count = max(limit, CANDIDATES) if reranked else limit

    async def execute(seed: int) -> Outcome:
        if (name, place) == ("none", "") or (documents and not query.strip()):
            return Outcome([], model=service)
        if documents:
            from ice.search._ranking import search_documents

            hits, usage = await search_documents(documents, query, count)
            if usage.cost != 0:  # A hosted embedding model is paid for.
                return Outcome(_plain(hits), **{**vars(usage), "model": service})
        elif name in _own:
            hits = _checked(name, await _own[name](query, count))[:count]
        else:
            hits = await _search_web(name, _url(service, name, place), query, count)
        return Outcome(_plain(hits), model=service)

    async def identity() -> str:
        return _url(service, name, place) + (f" {count}" if reranked else "")

    found = await perform(
        Effect(
            kind="search",
            function=retrieve,
            request={"query": query, "limit": limit},
            execute=execute,
            provider=service,
            identity=identity if name in _WEB else None,
            cache_seconds=WEB_CACHE_SECONDS,
        )
    )
    # Hits without scores are no candidates: a fork has dictated them, or a run stored them so.
    if reranked and found and all(hit.get("score") is not None for hit in found):
        found = await rerank(query, found, limit)
    return [Hit(**hit) for hit in found[:limit]]


def _looked_in(within: "Paper | str | os.PathLike[str] | None") -> "tuple[str, Documents | None]":
    """Return the service as a trace names it, and its documents if they are local."""
    if within is None:
        name, place = _split(service := settings.current().search)
        return service, files_at(place) if name == "docs" and place else None
    if isinstance(within, str | os.PathLike):
        return f"docs:{os.fspath(within)}", files_at(within)
    from ice.search._documents import OnePaper

    # By its words alone, which are the same in the copy that a replay restores from a trace.
    return f"paper:{within.document_id} {digest(str(within))[:8]}", OnePaper(within)


def _checked(name: str, hits: object) -> list[Hit]:
    if not (isinstance(hits, Sequence) and all(isinstance(hit, Hit) for hit in hits)):
        raise UsageError(f"The search {name!r} must return a list of ice.search.Hit.", fatal=True)
    return list(hits)


def _split(service: str) -> tuple[str, str]:
    name, _, place = service.partition(":")
    return name.strip().lower(), place.strip()


def _plain(hits: list[Hit]) -> Plain:
    """Where a service gives no scores, its order does."""
    return [
        {"title": hit.title, "text": hit.text, "source": hit.source}
        | {"score": round(1 / rank, 4) if hit.score is None else float(hit.score)}
        for rank, hit in enumerate(hits, 1)
    ]


async def _search_web(name: str, url: str, query: str, limit: int) -> list[Hit]:
    if not query.strip():
        return []
    if (name, url) not in _announced:
        _announced.add((name, url))
        notice(f"Searching the web with {_WEB[name]}. To keep queries here: --search none.")
    if name == "ddgs":
        from ice.search._ddgs import search_ddgs

        return await search_ddgs(query, limit)
    from ice.search import _web

    hits: list[Hit] = await getattr(_web, name)(url, query, limit)
    return hits[:limit]


def _url(service: str, name: str, place: str) -> str:
    chosen = (settings.variable(f"{name.upper()}_BASE_URL") or "").rstrip("/")
    match name, place:
        case "ddgs", "":
            return "ddgs"
        case "wikipedia", language if re.fullmatch("[a-z-]*", language := language.lower()):
            return chosen or f"https://{language or 'en'}.wikipedia.org"
        case "serpapi", "":
            return chosen or "https://serpapi.com"
        case "tavily", "":
            return chosen or "https://api.tavily.com"
        case "searxng", url if url or chosen:
            return url.rstrip("/") or chosen
    raise UsageError(
        f"Unknown search {service!r}. Set --search or ICE_SEARCH to ddgs, wikipedia, serpapi,"
        " tavily, searxng:<url>, docs:<file or folder> or none.",
        fatal=True,
    )
