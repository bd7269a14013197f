"""Sync code in a run: it works on a thread, and hands its effects to the run's event loop."""

import asyncio
import concurrent.futures
import contextlib
import contextvars
import inspect
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from typing import Any, TypeVar

from ice._async import in_daemon_thread, start_daemon

R = TypeVar("R")


class _Home:
    """The loop that some threads work for. A thread cannot be cancelled, so it is told instead."""

    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self.cancelled = False
        self.handed: set[concurrent.futures.Future[Any]] = set()


_home: contextvars.ContextVar[_Home | None] = contextvars.ContextVar("ice.home", default=None)
_this_thread = threading.local()  # Not a context variable, as a library may swap the context.


@contextlib.contextmanager
def hosting_threads() -> Iterator[None]:
    """Run here the effects of threads that start in this block. Cancelling it stops them."""
    home, outer = _Home(), _home.get()
    _home.set(home)
    try:
        yield
    except (asyncio.CancelledError, KeyboardInterrupt):
        home.cancelled = True
        for future in list(home.handed):
            future.cancel()
        raise
    finally:
        _home.set(outer)


def on_a_thread(function: Callable[..., Any]) -> Callable[..., Awaitable[Any]]:
    """Return an async function that calls a sync one, without holding up the loop or an exit."""

    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except StopIteration as error:  # A future cannot carry it.
            raise RuntimeError("The recipe raised StopIteration.") from error

    async def wrapper(*args: Any, **kwargs: Any) -> Any:
        with hosting_threads():
            result = await in_daemon_thread(lambda: call(*args, **kwargs))
        # An async function under a plain decorator looks like a sync one until it is called.
        return await result if inspect.iscoroutine(result) else result

    return wrapper


def stop_if_cancelled() -> None:
    """Raise on a thread whose recipe has been cancelled."""
    if (home := _home.get()) and home.cancelled and running_loop() is not home.loop:
        raise asyncio.CancelledError


def hand_over(work: Callable[[], Coroutine[Any, Any, R]]) -> concurrent.futures.Future[R]:
    """Start async work from sync code. Wait for it with `result_of`."""
    stop_if_cancelled()
    home, here = _home.get(), running_loop()
    if home is None or home.loop is here or holds_up_a_loop() or not home.loop.is_running():
        return start_daemon(for_a_pool(lambda: asyncio.run(work()), awaited=False))
    future = asyncio.run_coroutine_threadsafe(work(), home.loop)
    home.handed.add(future)
    future.add_done_callback(home.handed.discard)
    if home.cancelled:
        future.cancel()
    return future


def result_of(future: concurrent.futures.Future[R]) -> R:
    try:
        return future.result()
    except concurrent.futures.CancelledError:  # Unlike that one, `except Exception` lets this by.
        raise asyncio.CancelledError from None


def for_a_pool(function: Callable[[], R], *, awaited: bool) -> Callable[[], R]:
    """Return a task that calls `function` in this context, on whatever thread it is given to."""
    context = contextvars.copy_context()
    blocking = not awaited and (running_loop() is not None or holds_up_a_loop())

    def task() -> R:
        _this_thread.blocking = blocking
        try:
            return context.run(function)
        finally:
            _this_thread.blocking = False

    return task


def holds_up_a_loop() -> bool:
    """Say whether an event loop may stand still until this work ends, so it cannot wait for one."""
    return getattr(_this_thread, "blocking", False)


def running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None
