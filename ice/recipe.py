"""`recipe`: make a function a program, run it from Python, and get an agent to ask."""

import asyncio
import inspect
import logging
import sys
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ice._loading import MAIN
from ice.settings import Settings, override
from ice.trace import Recording, trace_module

if TYPE_CHECKING:
    from ice.agents import Agent

__all__ = ["FinishedRun", "recipe"]

R = TypeVar("R")


@dataclass(frozen=True)
class FinishedRun(Generic[R]):
    """A run that has returned. `ice show <id>` prints its calls."""

    id: str
    result: R


class _Recipe:
    def main(self, function: Callable[..., Awaitable[Any]], /) -> None:
        """Trace this module's async functions. In a script, also run `function` as a command."""
        traced = _prepare(function, "recipe.main")
        caller = sys._getframe(1).f_globals
        caller[MAIN] = traced
        if caller.get("__name__") != "__main__":
            return
        if _loop_is_running():  # A notebook: its arguments and its exit are the kernel's.
            hint = "There is no command line here. Use `await recipe.run(%s, ...)`."
            logging.getLogger("ice").warning(hint, traced.__name__)
            return
        from ice.cli import run_script

        run_script(traced)

    async def run(self, function: Callable[..., Awaitable[R]], /, **args: Any) -> FinishedRun[R]:
        """Run a recipe. By the time this returns or raises, the run is stored."""
        recording = Recording(_prepare(function, "recipe.run"), args)
        try:
            return FinishedRun(recording.run.id, await recording.execute())
        finally:
            await recording.save()

    def agent(self, agent_name: str | None = None) -> "Agent":
        """Return an agent for the `model` setting, or for the model named here."""
        from ice.agents import Agent

        return Agent(agent_name)

    def settings(self, **values: Any) -> AbstractContextManager[Settings]:
        """Change settings within a `with` block, for this context only."""
        return override(**values)


def _prepare(function: Callable[..., Awaitable[R]], caller: str) -> Callable[..., Awaitable[R]]:
    if not inspect.iscoroutinefunction(function):
        raise TypeError(f"{caller} takes an async function, not {function!r}. Use `async def`.")
    return trace_module(function)


def _loop_is_running() -> bool:
    try:
        return asyncio.get_running_loop().is_running()
    except RuntimeError:
        return False


recipe = _Recipe()
