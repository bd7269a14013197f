"""A time limit that leaves out queueing, so that it does not depend on what else is running."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterator
from contextvars import ContextVar


class _Clock:
    """It stands still while something waits its turn and nothing is having one."""

    def __init__(self, limit: asyncio.Timeout) -> None:
        self.limit: asyncio.Timeout | None = limit
        self.loop = asyncio.get_running_loop()
        self._waiting = self._served = 0
        self._left = 0.0

    def count(self, waiting: int, served: int) -> None:
        self._waiting += waiting
        self._served += served
        if self.limit is None or self.limit.expired():
            return
        paused, deadline = self._waiting > 0 and not self._served, self.limit.when()
        if paused and deadline is not None:
            self._left = deadline - self.loop.time()
            self.limit.reschedule(None)
        elif not paused and deadline is None:
            self.limit.reschedule(self.loop.time() + self._left)


_clock: ContextVar[_Clock | None] = ContextVar("ice.clock", default=None)


@contextlib.asynccontextmanager
async def time_limit(seconds: float | None) -> AsyncIterator[asyncio.Timeout]:
    """Like `asyncio.timeout`, but time spent in `queued` or waiting for a `turn` is not counted."""
    async with asyncio.timeout(seconds) as limit:
        clock = None if seconds is None else _Clock(limit)
        token = _clock.set(clock)
        try:
            yield limit
        finally:
            _clock.reset(token)
            if clock:
                clock.limit = None  # A task may outlive it.


def queued() -> contextlib.AbstractContextManager[None]:
    """Mark a wait that is not the caller's doing, such as for a model to load."""
    return _counted(waiting=1)


@contextlib.asynccontextmanager
async def turn(gate: asyncio.Lock | asyncio.Semaphore) -> AsyncIterator[None]:
    """Hold `gate`. The wait for it is queueing."""
    with queued():
        await gate.acquire()
    try:
        with _counted(served=1):
            yield
    finally:
        gate.release()


@contextlib.contextmanager
def _counted(waiting: int = 0, served: int = 0) -> Iterator[None]:
    clock = _clock.get()
    # A recipe may run a loop of its own on another thread, which must not touch this one's timer.
    if clock is None or clock.loop is not asyncio.get_running_loop():
        yield
        return
    clock.count(waiting, served)
    try:
        yield
    finally:
        clock.count(-waiting, -served)
