"""Web search with no key, through the `ddgs` library."""

import asyncio

from ice._async import in_daemon_thread
from ice._text import shorten
from ice.errors import SearchError
from ice.search._hit import Hit

# The library asks its engines one after another, and hands over its hits only at the end. So the
# limit on the whole must leave time for every engine to run out of its own.
_ENGINE_SECONDS = 4
_TOTAL_SECONDS = 40


async def search_ddgs(query: str, limit: int) -> list[Hit]:
    try:
        async with asyncio.timeout(_TOTAL_SECONDS):
            return await in_daemon_thread(lambda: _search(query, limit))
    except TimeoutError:
        raise _failure(f"no reply in {_TOTAL_SECONDS} seconds") from None


def _search(query: str, limit: int) -> list[Hit]:
    from ddgs import DDGS
    from ddgs.engines import ENGINES
    from ddgs.exceptions import DDGSException

    # Grokipedia's articles are written by a model, and so are no source to cite.
    engines = ",".join(name for name in ENGINES["text"] if name != "grokipedia")
    try:
        found = DDGS(timeout=_ENGINE_SECONDS).text(query, max_results=limit, backend=engines)
    except DDGSException as error:
        if "No results found" in str(error):  # Being blocked looks the same.
            return []
        raise _failure(shorten(str(error), 120)) from None
    return [Hit(hit["title"], hit["body"], hit["href"]) for hit in found]


def _failure(cause: str) -> SearchError:
    return SearchError(
        f"The web search failed ({cause}). Check the network, or use --search docs:<folder>."
    )
