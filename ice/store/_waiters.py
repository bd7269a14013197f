"""Tell those who wait for the writer, on a thread or on an event loop, how their jobs went."""

import asyncio
import concurrent.futures
import contextlib
from collections.abc import Iterable
from typing import Any, TypeAlias

Waiter: TypeAlias = asyncio.Future[Any] | concurrent.futures.Future[Any]


def tell(waiters: Iterable[Waiter | None], outcome: object) -> None:
    """Give waiters a result, or an exception to raise. A loop is woken once for all of its own."""
    by_loop: dict[asyncio.AbstractEventLoop, list[Waiter]] = {}
    for waiter in waiters:
        if isinstance(waiter, asyncio.Future):
            by_loop.setdefault(waiter.get_loop(), []).append(waiter)
        elif waiter:
            _set([waiter], outcome)
    for loop, its_own in by_loop.items():
        with contextlib.suppress(RuntimeError):  # It has closed.
            loop.call_soon_threadsafe(_set, its_own, outcome)


def is_cancelling() -> bool:
    """Say whether the caller is a task that is being cancelled, and so should not wait long."""
    try:
        task = asyncio.current_task()
    except RuntimeError:  # This thread has no event loop.
        return False
    return bool(task and task.cancelling())


def _set(waiters: list[Waiter], outcome: object) -> None:
    for waiter in waiters:
        if waiter.done():
            continue
        if isinstance(outcome, BaseException):
            waiter.set_exception(outcome)
        else:
            waiter.set_result(outcome)
