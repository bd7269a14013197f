"""Run the steps of a recipe in parallel."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterable, Iterator
from typing import TypeVar

from ice._text import split_sentences as split_sentences

__all__ = ["map_async"]

T = TypeVar("T")
R = TypeVar("R")


async def map_async(
    input_list: Iterable[T],
    fn: Callable[[T], Awaitable[R]],
    max_concurrency: int | None = None,
    semaphore: contextlib.AbstractAsyncContextManager[object] | None = None,
    show_progress_bar: bool = False,
) -> list[R]:
    """Apply `fn` to every item at once, and return the results in order.

    A `semaphore` wins over `max_concurrency`. A failure cancels the rest, and is raised in an
    `ExceptionGroup`.
    """
    items = list(input_list)
    gate = semaphore or asyncio.Semaphore(max_concurrency or len(items))

    with _progress(len(items)) if show_progress_bar else contextlib.nullcontext() as advance:

        async def apply(item: T) -> R:
            async with gate:
                result = await fn(item)
            if advance:
                advance()
            return result

        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(apply(item)) for item in items]
    return [task.result() for task in tasks]


@contextlib.contextmanager
def _progress(total: int) -> Iterator[Callable[[], None]]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), redirect_stdout=False) as progress:
        task = progress.add_task("Working", total=total)
        yield lambda: progress.advance(task)
