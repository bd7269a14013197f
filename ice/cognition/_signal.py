"""A flag that asks work to give way."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

from ice.cognition._step import Stream

T = TypeVar("T")


class Signal:
    """Raising it stops nothing by itself: the process chooses what to give up, and what to keep."""

    def __init__(self) -> None:
        self._raised = asyncio.Event()

    def __repr__(self) -> str:
        return f"<Signal{' aborted' * self.aborted}>"

    @property
    def aborted(self) -> bool:
        return self._raised.is_set()

    def abort(self) -> None:
        self._raised.set()

    async def wait(self) -> None:
        """Return once the flag is raised."""
        await self._raised.wait()

    async def race(self, work: Awaitable[T]) -> T | None:
        """Return the result of `work`, or cancel it and return None if the flag comes first."""
        task, raised = asyncio.ensure_future(work), asyncio.ensure_future(self.wait())
        try:
            if not self.aborted:
                await asyncio.wait([task, raised], return_when=asyncio.FIRST_COMPLETED)
        finally:
            raised.cancel()
            task.cancel()
            if isinstance(work, Stream):  # It runs whether or not `task` ever started.
                work.cancel()
            await asyncio.wait([task])
        return None if task.cancelled() and self.aborted else task.result()
