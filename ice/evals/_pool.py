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


def capacity() -> int:
    """Return how many requests can be answered at once. A person takes one."""
    now = settings.current()
    if now.mode not in ("machine", "fake"):
        return 1
    return load_model(now.model if now.mode == "machine" else "fake").concurrency


def width() -> int:
    """Return how many rows to run at once."""
    now = settings.current()
    rows = now.concurrency or capacity()
    # A provider bounds its own requests. Spare rows fill its places while others are being stored.
    hosted = now.mode == "machine" and now.model.partition(":")[0].lower() in PROVIDERS
    return rows + rows // 4 if hosted else rows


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
