"""Web search with no key, through the `ddgs` library."""

import asyncio

from ice._async import in_daemon_thread
from ice._text import shorten
from ice.errors import SearchError
from ice.search._hit import Hit

# The library waits for each of several engines in turn, so it needs a limit of its own.
_ENGINE_SECONDS = 4
_TOTAL_SECONDS = 8


async def search_ddgs(query: str, limit: int) -> list[Hit]:
    try:
        async with asyncio.timeout(_TOTAL_SECONDS):
            return await in_daemon_thread(lambda: _search(query, limit))
    except TimeoutError:
        raise _failure(f"no reply in {_TOTAL_SECONDS} seconds") from None


def _search(query: str, limit: int) -> list[Hit]:
    from ddgs import DDGS
    from ddgs.exceptions import DDGSException

    try:
        found = DDGS(timeout=_ENGINE_SECONDS).text(query, max_results=limit)
    except DDGSException as error:
        if "No results found" in str(error):  # Being blocked looks the same.
            return []
        raise _failure(shorten(str(error), 120)) from None
    return [Hit(hit["title"], hit["body"], hit["href"]) for hit in found]


def _failure(cause: str) -> SearchError:
    return SearchError(
        f"The web search failed ({cause}). Check the network, or use --search docs:<folder>."
    )
