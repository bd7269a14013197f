"""Send a query to the service in the `search` setting, as an effect."""

import os
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeAlias

from ice import settings
from ice._values import digest
from ice.errors import UsageError
from ice.search._hit import Hit
from ice.search._words import keywords
from ice.trace import Effect, Outcome, perform

if TYPE_CHECKING:
    from ice.paper import Paper

WEB_CACHE_SECONDS = 3600

_WEB = ("ddgs", "wikipedia", "serpapi", "tavily", "searxng")

OwnSearch: TypeAlias = Callable[[str, int], Awaitable[Sequence[Hit]]]

_own: dict[str, OwnSearch] = {}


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
    from ice.search._index import _stamps

    return digest(sorted(map(str, _stamps(Path(place).expanduser()).items())))


async def retrieve(
    query: str, limit: int = 5, *, within: "Paper | str | os.PathLike[str] | None" = None
) -> list[Hit]:
    """Return up to `limit` passages, best first. The query is plain words, with no operators.

    It looks `within` a paper, file or folder, or else where the `search` setting says.
    """
    if limit < 1:
        raise UsageError(f"limit must be at least 1, but it is {limit}.")
    if isinstance(within, str | os.PathLike):
        service = f"docs:{os.fspath(within)}"
    elif within is not None:
        words = set(keywords(query))
        hits = [Hit(within.document_id, str(p), within.document_id) for p in within.paragraphs]
        return sorted(hits, key=lambda hit: -len(words & set(keywords(hit.text))))[:limit]
    else:
        service = settings.current().search
    name, place = _split(service)

    async def execute(seed: int) -> Outcome:
        if name == "docs" and place and query.strip():
            from ice.search._ranking import search_documents

            hits, usage = await search_documents(Path(place).expanduser(), query, limit)
            if usage and usage.cost != 0:  # A hosted embedding model is paid for.
                return Outcome(_plain(hits), **{**vars(usage), "model": service})
        elif (name == "docs" and place) or (name, place) == ("none", ""):
            hits = []
        elif name in _own:
            hits = list(await _own[name](query, limit))[:limit]
        else:
            hits = await _search_web(name, _url(service, name, place), query, limit)
        return Outcome(_plain(hits), model=service)

    async def identity() -> str:
        return _url(service, name, place)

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
    return [Hit(**hit) for hit in found]


def _split(service: str) -> tuple[str, str]:
    name, _, place = service.partition(":")
    return name.strip().lower(), place.strip()


def _plain(hits: list[Hit]) -> list[dict[str, str]]:
    return [asdict(hit) for hit in hits]


async def _search_web(name: str, url: str, query: str, limit: int) -> list[Hit]:
    if not query.strip():
        return []
    if name == "ddgs":
        from ice.search._ddgs import search_ddgs

        return await search_ddgs(query, limit)
    from ice.search import _web

    search = {
        "wikipedia": _web.wikipedia,
        "serpapi": _web.serpapi,
        "tavily": _web.tavily,
        "searxng": _web.searxng,
    }[name]
    return (await search(url, query, limit))[:limit]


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
