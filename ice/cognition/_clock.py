"""Time, in seconds since 1970."""

import asyncio
import time

from ice.errors import UsageError


class Clock:
    """The real time."""

    def now(self) -> float:
        return time.time()

    async def sleep_until(self, when: float) -> None:
        # In short naps, because the loop's own timer stands still while a laptop sleeps.
        while (left := when - self.now()) > 0:
            await asyncio.sleep(min(left, 10))


class ManualClock(Clock):
    """A clock for tests, which moves only when told to."""

    def __init__(self, now: float = 0.0) -> None:
        self._now = now
        self._moved = asyncio.Event()

    def now(self) -> float:
        return self._now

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
