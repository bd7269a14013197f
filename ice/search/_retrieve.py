"""Send a query to the service in the `search` setting, as an effect."""

import re
from dataclasses import asdict
from pathlib import Path

from ice import settings
from ice.errors import UsageError
from ice.search._hit import Hit
from ice.trace import Effect, Outcome, perform

WEB_CACHE_SECONDS = 3600


async def retrieve(query: str, limit: int = 5) -> list[Hit]:
    """Return up to `limit` passages, best first. The query is plain words, with no operators."""
    if limit < 1:
        raise UsageError(f"limit must be at least 1, but it is {limit}.")
    service = settings.current().search
    name, _, place = service.partition(":")
    name, place = name.strip().lower(), place.strip()

    async def execute(seed: int) -> Outcome:
        if name == "docs" and place and query.strip():
            from ice.search._ranking import search_documents

            hits, usage = await search_documents(Path(place).expanduser(), query, limit)
            if usage and usage.cost != 0:  # A hosted embedding model is paid for.
                return Outcome(_plain(hits), **{**vars(usage), "model": service})
        elif (name == "docs" and place) or (name, place) == ("none", ""):
            hits = []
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
            identity=None if name in ("docs", "none") else identity,
            cache_seconds=WEB_CACHE_SECONDS,
        )
    )
    return [Hit(**hit) for hit in found]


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
