"""Await several things at once."""

import asyncio
from collections.abc import Coroutine, Iterable
from typing import Any, TypeVar

from ice.errors import leaves

R = TypeVar("R")


async def together(work: Iterable[Coroutine[Any, Any, R]]) -> list[R]:
    """Return the results in order. The first failure cancels the rest, and is raised as itself."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(each) for each in work]
    except ExceptionGroup as failures:
        raise leaves(failures)[0] from None
    return [task.result() for task in tasks]
