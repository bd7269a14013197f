"""What any batch needs: a pool of tasks, and a terminal that its rows do not flood."""

import asyncio
import contextlib
import logging
import re
from collections.abc import Awaitable, Callable, Iterable, Iterator
from typing import TypeVar

from ice import settings
from ice._models import PROVIDERS, load_model
from ice.errors import leaves
from ice.trace import current

T = TypeVar("T")

_MAX_WARNINGS = 5


def width() -> int:
    """Return how many rows to run at once."""
    now = settings.current()
    if now.mode not in ("machine", "fake"):  # A person answers one thing at a time.
        return now.concurrency or 1
    model = now.model if now.mode == "machine" else "fake"
    rows = now.concurrency or load_model(model).concurrency
    # A provider bounds its own requests. Spare rows fill its places while others are being stored.
    return rows + rows // 4 if model.partition(":")[0].lower() in PROVIDERS else rows


async def work_through(items: Iterable[T], work: Callable[[T], Awaitable[None]], n: int) -> None:
    """Await `work` for each item, `n` at a time. A failure cancels the rest, and is raised."""
    waiting = iter(items)
    failures: list[BaseException] = []

    async def worker() -> None:
        for item in waiting:
            try:
                await work(item)
            except Exception as error:
                failures.append(error)
                raise
            if failures:  # The group's cancellation may come a step late.
                return

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(n):
                group.create_task(worker())
    except ExceptionGroup as raised:
        failures += leaves(raised)
    if failures:
        raise failures[0]


@contextlib.contextmanager
def quiet_rows() -> Iterator[None]:
    """Keep rows' notices to their traces, and let each of the first few warnings through once."""
    seen: set[str] = set()

    def wanted(record: logging.LogRecord) -> bool:
        if not getattr(record, "notice", False):  # Not from a row: a download, say.
            return True
        kind = re.sub(r"[\d.]+", "", record.getMessage())
        if record.levelno < logging.WARNING or kind in seen or len(seen) >= _MAX_WARNINGS:
            return False
        seen.add(kind)
        if context := current.get():  # Among many rows, a warning must say which to open.
            record.msg, record.args = "Run %s: %s", (context[0].run.id[:8], record.getMessage())
        return True

    logger = logging.getLogger("ice")
    logger.addFilter(wanted)
    try:
        yield
    finally:
        logger.removeFilter(wanted)
