"""Run one row, and say how it failed if it did."""

import asyncio
import math

from ice._async import time_limit
from ice._text import printable, shorten
from ice.errors import is_fatal, leaves
from ice.evals._timing import Timed, sharing_the_loop
from ice.search import whole_index
from ice.trace import Recording


async def attempt(recording: Recording, timeout: float | None) -> str | None:
    """Execute a run, and return its error. Only what dooms the batch is raised."""
    try:
        async with time_limit(timeout) as limit:
            with whole_index():  # Or early rows would search fewer passages than later ones.
                if timeout is None:
                    await recording.execute()
                    return None
                with sharing_the_loop(limit):
                    await Timed(recording.execute())
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        task = asyncio.current_task()
        if isinstance(error, asyncio.CancelledError) and task and task.cancelling():
            raise
        if not limit.expired():
            return describe(error)
    else:  # Code that never awaits cannot be interrupted, but it can be late.
        if (limit.when() or math.inf) > asyncio.get_running_loop().time():
            return None
    return f"Timed out after {timeout:g} s. --timeout sets the limit."


def describe(error: BaseException) -> str:
    """Return an error as one line, unless it is fatal, in which case it is raised."""
    first = leaves(error)[0]
    if fatal := next(filter(is_fatal, leaves(error)), None):
        raise fatal
    return printable(shorten(f"{type(first).__name__}: {first}".removesuffix(": "), 1000))
