"""Work out which tools to offer for one prompt."""

import asyncio
import inspect
from collections.abc import Mapping, Sequence
from typing import Any

from ice.errors import IceError
from ice.tools._context import Source, sources
from ice.tools._index import Index
from ice.tools._tool import AnyTool, Tool
from ice.trace import notice

INDEX_LIMIT = 10


async def offer(
    granted: Sequence[Source], arguments: Mapping[str, Any], prompts: Sequence[str]
) -> dict[str, AnyTool]:
    """Return the tools by name. Of two with one name, the later wins."""
    offered: dict[str, AnyTool] = {}
    for source in granted:
        if isinstance(source, Tool):
            offered[source.name] = source
            continue
        try:
            found = await _open(source, arguments, prompts)
            offered |= await offer(sources(found or ()), arguments, prompts)
        except Exception as error:
            if isinstance(error, IceError) and error.fatal:
                raise
            message = f"A source of tools was skipped: {type(error).__name__}: {error}"
            notice(message, warning=True)
    return offered


async def _open(source: Any, arguments: Mapping[str, Any], prompts: Sequence[str]) -> Any:
    if isinstance(source, Index):
        nearest = await source._rank(prompts, source.limit or INDEX_LIMIT)
        return [value for value, _ in nearest]
    if not callable(source):
        return await asyncio.shield(source)  # Later prompts wait for it too.
    found = source(arguments)
    return await found if inspect.isawaitable(found) else found
