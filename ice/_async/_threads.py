"""Run blocking work without holding up the event loop, or an exit."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

R = TypeVar("R")

abandoned: contextvars.ContextVar[list[Future[Any]] | None]
abandoned = contextvars.ContextVar("ice.abandoned", default=None)
"""Set this to a list, to be given the work that goes on after its caller is cancelled."""


def start_daemon(work: Callable[[], R]) -> Future[R]:
    """Start `work` in this context, on a thread that does not delay an exit."""
    future: Future[R] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    return future


async def in_daemon_thread(work: Callable[[], R]) -> R:
    """Like `asyncio.to_thread`, for work that cannot be interrupted and must not delay an exit."""
    future = start_daemon(work)
    try:
        return await asyncio.wrap_future(future)
    except asyncio.CancelledError:
        if (found := abandoned.get()) is not None:
            found.append(future)
        raise
