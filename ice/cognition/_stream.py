"""A cognitive step in progress."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Generator
from typing import TYPE_CHECKING, Any, Generic, TypeVar, Unpack

from ice.cognition._mind import CognitiveStep, StepOptions

if TYPE_CHECKING:
    from ice.cognition._step import CortexStep

T = TypeVar("T")
V = TypeVar("V")


class Stream(Generic[V]):
    """Iterate over it for the text as it comes, any number of times. Await it for the new step."""

    def __init__(
        self, take: Callable[[Callable[[str], None]], Coroutine[Any, Any, "CortexStep[V]"]]
    ) -> None:
        self._chunks: list[str] = []
        self._changed = asyncio.Event()
        self._task = asyncio.create_task(take(self._add))
        self._task.add_done_callback(lambda _: self._changed.set())

    def __await__(self) -> Generator[Any, None, "CortexStep[V]"]:
        return self._task.__await__()

    async def __aiter__(self) -> AsyncIterator[str]:
        read = 0
        while read < len(self._chunks) or not self._task.done():
            if read < len(self._chunks):
                yield self._chunks[read]
                read += 1
            else:
                self._changed.clear()
                await self._changed.wait()
        if not self._task.cancelled():
            self._task.result()

    async def next(self, step: CognitiveStep[T], **options: Unpack[StepOptions]) -> "CortexStep[T]":
        """Wait for the stream to end, then take another step."""
        return await (await self).next(step, **options)

    def cancel(self) -> None:
        """Stop the model. The chunks end, and there is no new step."""
        self._task.cancel()

    def _add(self, chunk: str) -> None:
        self._chunks.append(chunk)
        self._changed.set()
