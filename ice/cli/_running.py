"""Run a recipe for a command, and say where its trace is."""

import shlex
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any

from ice import settings
from ice.cli._loop import run_async
from ice.cli._output import say
from ice.trace import Recording


def run_recipe(
    function: Callable[..., Awaitable[Any]], args: Mapping[str, Any]
) -> tuple[str | None, Any]:
    """Return the run's id, if it was stored, and its result."""
    recording = Recording(function, args)

    async def record() -> Any:
        try:
            return await recording.execute()
        finally:
            await recording.save()
            if recording.stored:
                announce(recording.run.id)

    result = run_async(record())
    return recording.run.id if recording.stored else None, result


def announce(run: str) -> None:
    """Say how to look at a run."""
    folder = settings.current().traces
    flag = "" if folder == Path("traces").absolute() else f" --traces {shlex.quote(str(folder))}"
    say(f"Trace: ice show {run}{flag}")
