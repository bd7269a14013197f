"""Send a query to the service in the `search` setting, as an effect."""

from dataclasses import asdict
from pathlib import Path

from ice import settings
from ice.errors import UsageError
from ice.search._hit import Hit
from ice.trace import Effect, Outcome, perform
from ice.utils import in_daemon_thread

WEB_CACHE_SECONDS = 3600


async def retrieve(query: str, limit: int = 5) -> list[Hit]:
    """Return up to `limit` passages, best first. The query is plain words, with no operators."""
    if limit < 1:
        raise UsageError(f"limit must be at least 1, but it is {limit}.")
    service = settings.current().search

    async def execute(seed: int) -> Outcome:
        hits = await _search(service, query, limit)
        return Outcome([asdict(hit) for hit in hits], model=service)

    async def identity() -> str:
        return service

    found = await perform(
        Effect(
            kind="search",
            function=retrieve,
            request={"query": query, "limit": limit},
            execute=execute,
            provider=service,
            identity=identity if service.lower() == "ddgs" else None,
            cache_seconds=WEB_CACHE_SECONDS,
        )
    )
    return [Hit(**hit) for hit in found]


async def _search(service: str, query: str, limit: int) -> list[Hit]:
    name, _, place = service.partition(":")
    match name.lower(), place.strip():
        case "none", "":
            return []
        case "ddgs", "":
            from ice.search._ddgs import search_ddgs

            return await search_ddgs(query, limit)
        case "docs", path if path:
            from ice.search._index import search_documents

            root, store = Path(path).expanduser(), settings.current().traces
            return await in_daemon_thread(lambda: search_documents(root, store, query, limit))
    raise UsageError(
        f"Unknown search {service!r}. Set --search or ICE_SEARCH to ddgs, docs:<file or folder>"
        " or none.",
        fatal=True,
    )
