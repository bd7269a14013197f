"""Work out which tools to offer for one prompt."""

import asyncio
import inspect
from collections.abc import Mapping, Sequence
from typing import Any

from ice._values import scrub
from ice.errors import IceError
from ice.tools._context import Source, sources
from ice.tools._index import Index
from ice.tools._tool import LONGEST_NAME, AnyTool, Tool
from ice.trace import notice

INDEX_LIMIT = 10


async def offer(
    granted: Sequence[Source], arguments: Mapping[str, Any], prompts: Sequence[str]
) -> dict[str, AnyTool]:
    """Return the tools by the names that the model is given.

    Of two with one name, the later wins. Two that only look alike, once their names are fit for a
    provider or because two servers have them, are numbered.
    """
    tools = {each._identity: each for each in await _gather(granted, arguments, prompts)}
    names = {each.name for each in tools.values()}
    offered: dict[str, AnyTool] = {}
    for each in tools.values():
        name, number = each.name, 1
        while name in offered or (number > 1 and name in names):
            number += 1
            name = f"{each.name[: LONGEST_NAME - 1 - len(str(number))]}_{number}"
        offered[name] = each
    return offered


async def _gather(
    granted: Sequence[Source], arguments: Mapping[str, Any], prompts: Sequence[str]
) -> list[AnyTool]:
    offered: list[AnyTool] = []
    for source in granted:
        if isinstance(source, Tool):
            offered.append(source)
            continue
        try:
            found = await _open(source, arguments, prompts)
            offered += await _gather(sources(found or ()), arguments, prompts)
        except Exception as error:
            if isinstance(error, IceError) and error.fatal:
                raise
            message = f"A source of tools was skipped: {type(error).__name__}: {error}"
            notice(scrub(message), warning=True)
    return offered


async def _open(source: Any, arguments: Mapping[str, Any], prompts: Sequence[str]) -> Any:
    if isinstance(source, Index):
        nearest = await source._rank(prompts, source.limit or INDEX_LIMIT)
        return [value for value, _ in nearest]
    if not callable(source):
        return await asyncio.shield(source)  # Later prompts wait for it too.
    found = source(arguments)
    return await found if inspect.isawaitable(found) else found
