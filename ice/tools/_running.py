"""Run a tool's function within its time, whatever it does with that time."""

import asyncio
import inspect
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from itertools import count
from typing import Any

from ice._async import in_daemon_thread
from ice._values import Plain
from ice.errors import IceError
from ice.tools._signature import to_plain

MAX_ITEMS = 1_000_000
_CLEAN_UP_SECONDS = 1


class ToolError(IceError):
    """A tool was given bad arguments, failed, ran out of time or does not exist."""


def failure(name: str, error: BaseException) -> ToolError:
    return ToolError(f"{name} raised {type(error).__name__}: {error}")


async def limited(name: str, seconds: float | None, work: Callable[[], Awaitable[Any]]) -> Any:
    """Await `work` in a task of its own, so that its cancellation is not the caller's."""

    async def contained() -> tuple[Any, SystemExit | None]:
        try:
            return await work(), None
        except SystemExit as exit:  # From a task, it would stop the event loop.
            return None, exit

    task = asyncio.create_task(contained())
    task.add_done_callback(lambda task: task.cancelled() or task.exception())
    try:
        finished, _ = await asyncio.wait([task], timeout=seconds)
    finally:
        if task.cancel():  # One that ignores this is left to finish unseen.
            await asyncio.wait([task], timeout=_CLEAN_UP_SECONDS)
    if not finished:
        raise _late(name, seconds)
    if task.cancelled():
        raise ToolError(f"{name} was cancelled, or something that it awaited was.")
    result, exit = task.result()
    if exit:
        raise exit
    return result


async def plain_result(
    name: str, seconds: float | None, call: Callable[[], Any], *, is_async: bool
) -> Plain:
    """Call a function, and return its result as data. What it yields is gathered in a list."""
    deadline = time.monotonic() + (seconds or math.inf)
    yielded = count()

    def checked(item: Any) -> Any:
        if time.monotonic() > deadline:
            raise _late(name, seconds)
        if next(yielded) == MAX_ITEMS:
            raise ToolError(f"{name} yielded more than {MAX_ITEMS:,} items. Have it stop sooner.")
        return item

    def start() -> Any:
        try:
            return call()
        except StopIteration as error:  # A future refuses it, and would never finish.
            raise failure(name, error) from error

    def read(value: Any) -> Plain:
        return to_plain(list(map(checked, value)) if isinstance(value, Iterator) else value)

    if is_async:
        value = call()
    else:
        # Read on the thread that made it: a database's cursor, for one, works on no other.
        value = await in_daemon_thread(lambda: made if _is_async(made := start()) else read(made))
        if not _is_async(value):
            return value
    value = await value if inspect.isawaitable(value) else value
    if isinstance(value, AsyncIterator):
        return to_plain([checked(item) async for item in value])
    if isinstance(value, Iterator):
        return await in_daemon_thread(lambda: read(value))
    return to_plain(value)


def _is_async(value: object) -> bool:
    return inspect.isawaitable(value) or isinstance(value, AsyncIterator)


def _late(name: str, seconds: float | None) -> ToolError:
    return ToolError(
        f"{name} did not finish within {seconds:g} s. If it needs longer, raise its timeout."
    )
