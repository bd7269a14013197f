"""Charge the time for which a row blocks the event loop to that row alone."""

import asyncio
import contextlib
import time
from collections.abc import Coroutine, Generator, Iterator
from contextvars import ContextVar
from typing import Any

from ice._async import loop_local

_BLOCKING_SECONDS = 0.02

_own: ContextVar[asyncio.Timeout | None] = ContextVar("ice.row_limit", default=None)


class Timed(Coroutine[Any, Any, Any]):
    """A coroutine that, whenever it has held the loop for long, gives other rows the time back."""

    def __init__(self, inner: Coroutine[Any, Any, Any]) -> None:
        self._inner = inner
        self._limits = _limits()

    def send(self, value: Any = None) -> Any:
        with self._timing():
            return self._inner.send(value)

    def throw(self, *error: Any) -> Any:
        with self._timing():
            return self._inner.throw(*error)

    def close(self) -> None:
        self._inner.close()

    __next__ = send

    def __await__(self) -> Generator[Any, Any, Any]:
        return self

    def __getattr__(self, name: str) -> Any:  # Libraries inspect the state of a task's coroutine.
        return getattr(self._inner, name)

    @contextlib.contextmanager
    def _timing(self) -> Iterator[None]:
        began = time.monotonic()
        try:
            yield
        finally:
            if (held := time.monotonic() - began) > _BLOCKING_SECONDS:
                for limit in self._limits - {_own.get()}:
                    if (deadline := limit.when()) is not None and not limit.expired():
                        limit.reschedule(deadline + held)


@contextlib.contextmanager
def sharing_the_loop(limit: asyncio.Timeout) -> Iterator[None]:
    """Make `limit` the current row's, and time the tasks that the row starts."""
    loop, limits, token = asyncio.get_running_loop(), _limits(), _own.set(limit)
    limits.add(limit)
    if loop.get_task_factory() is None:
        loop.set_task_factory(_task)
    try:
        yield
    finally:
        _own.reset(token)
        limits.remove(limit)
        if not limits and loop.get_task_factory() is _task:
            loop.set_task_factory(None)


def _task(loop: asyncio.AbstractEventLoop, coro: Any, **options: Any) -> asyncio.Task[Any]:
    return asyncio.Task(Timed(coro) if _own.get() else coro, loop=loop, **options)


def _limits() -> set[asyncio.Timeout]:
    return loop_local(__name__, set)
