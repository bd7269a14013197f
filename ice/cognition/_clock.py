"""Time, in seconds since 1970."""

import asyncio
import time

from ice.errors import UsageError


class Clock:
    """The real time."""

    def now(self) -> float:
        return time.time()

    def elapsed(self) -> float:
        """Return seconds since some start, which setting the system's clock does not change."""
        return time.monotonic()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def sleep_until(self, when: float) -> None:
        """Sleep until then, or for less: the clock may be set, or a laptop sleep, meanwhile."""
        await asyncio.sleep(min(when - self.now(), 10))


class ManualClock(Clock):
    """A clock for tests, which moves only when told to."""

    def __init__(self, now: float = 0.0) -> None:
        self._now = now
        self._moved = asyncio.Event()

    def now(self) -> float:
        return self._now

    def elapsed(self) -> float:
        return self._now

    async def sleep(self, seconds: float) -> None:
        await self.sleep_until(self._now + seconds)

    async def sleep_until(self, when: float) -> None:
        while self._now < when:
            await self._moved.wait()

    def advance(self, seconds: float) -> None:
        """Move on, and wake whatever is due."""
        if not seconds >= 0:
            raise UsageError(f"A clock cannot advance by {seconds!r} seconds. Give 0 or more.")
        self._now += seconds
        self._moved.set()
        self._moved = asyncio.Event()
