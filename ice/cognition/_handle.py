"""What a scheduler's job and a soul's turn share: each is one run, and each settles."""

import asyncio
from collections.abc import Awaitable, Callable, Generator
from typing import Any, Literal, TypeAlias

from ice.trace import Recording, notice

Status: TypeAlias = Literal["waiting", "running", "done", "failed", "dropped"]


class Handle:
    """Await it to wait until it has settled. That never raises: look at `status` and `error`."""

    def __init__(self) -> None:
        self.status: Status = "waiting"
        self.error: BaseException | None = None
        self.run: str | None = None
        """The id of its run, once it has started."""
        self._settled = asyncio.Event()

    def __await__(self) -> Generator[Any, None, None]:
        yield from self._settled.wait().__await__()

    def _settle(self, status: Status, error: BaseException | None = None) -> None:
        self.status, self.error = status, error
        self._settled.set()

    async def _record(
        self, name: str, conversation: str, work: Callable[[], Awaitable[Any]], **args: Any
    ) -> Any:
        async def turn(**shown: Any) -> Any:
            return await work()

        turn.__name__ = name
        recording = Recording(turn, args, conversation=conversation)
        # It starts from a memory that its run does not hold, so nothing could start it again.
        recording.run.recipe = None
        self.run = recording.run.id
        try:
            return await recording.execute()
        finally:
            await recording.save()


def report(name: str, error: BaseException) -> None:
    """Say that a process failed, since nobody may be waiting for it."""
    notice(f"{name} failed: {str(error) or type(error).__name__}", warning=True)
