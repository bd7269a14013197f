"""Small tools for concurrency and text."""

import asyncio
import contextlib
import contextvars
import re
import threading
from collections.abc import Awaitable, Callable, Iterable, Iterator
from concurrent.futures import Future
from itertools import pairwise
from typing import TypeVar

__all__ = ["map_async"]

T = TypeVar("T")
R = TypeVar("R")

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

_SENTENCE_END = re.compile(r"(?<=[.!?])[\"'”’)\]]*\s+(?=[\"'“‘(\[]?[^\Wa-z])|(?<=[。！？])")
_ABBREVIATION = re.compile(
    r"\b(?:[A-Z]|\w\.\w|Mrs?|Ms|Dr|Prof|St|Mt|Jr|Sr|No|Fig|Eq|Vol|Inc|Co|Lt|Gen|Rev|al|vs|cf|ca?|pp?)\.\s+$"
)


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


async def in_daemon_thread(work: Callable[[], R]) -> R:
    """Like `asyncio.to_thread`, for work that cannot be interrupted and must not delay an exit."""
    future: Future[R] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    return await asyncio.wrap_future(future)


def decode_text(data: bytes) -> str | None:
    """Return a text file's contents, or None if it is not text."""
    from charset_normalizer import from_bytes

    match = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    return None if match is None else str(match)


def split_sentences(text: str) -> list[str]:
    """Split where a sentence ends, but not after an initial or a common abbreviation."""
    starts = [0]
    for gap in _SENTENCE_END.finditer(text):
        if not _ABBREVIATION.search(text, max(gap.start() - 6, 0), gap.end()):
            starts.append(gap.end())
    pieces = (text[start:end].strip() for start, end in pairwise([*starts, len(text)]))
    return [piece for piece in pieces if piece]


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey rather than show."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def shorten(text: str, width: int) -> str:
    """Fit `text` on one line of `width` characters, marking any cut."""
    line = " ".join(text[: width * 8].split())
    return line if len(line) <= width and len(text) <= width * 8 else line[: width - 1] + "…"
