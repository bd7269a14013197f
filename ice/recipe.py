"""`recipe`: make a function a program, run it from Python, and get an agent to ask."""

import logging
import sys
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar, overload

from ice._loading import MAIN, load_recipe
from ice.errors import IceError
from ice.settings import Settings, current, override
from ice.trace import Recording, running_loop, trace_module

if TYPE_CHECKING:
    from ice.agents import Agent

__all__ = ["FinishedRun", "recipe"]

R = TypeVar("R")


@dataclass(frozen=True)
class FinishedRun(Generic[R]):
    """A run that has returned. `ice show <id>` prints its calls."""

    id: str
    result: R
    _traces: Path = field(default_factory=lambda: current().traces, repr=False, compare=False)

    def _repr_html_(self) -> str | None:
        """In a notebook, show the result and the calls, if they were stored."""
        from ice.store import Store, run_html

        try:
            with Store(self._traces) as store:
                return run_html(store, self.id)
        except IceError:
            return None


class _Recipe:
    def main(self, function: Callable[..., Any], /) -> None:
        """Trace this module's functions. In a script, also run `function` as a command."""
        traced = trace_module(function)
        caller = sys._getframe(1).f_globals
        caller[MAIN] = traced
        if caller.get("__name__") != "__main__":
            return
        if running_loop():  # A notebook: its arguments and its exit are the kernel's.
            hint = "There is no command line here. Use `await recipe.run(%s, ...)`."
            logging.getLogger("ice").warning(hint, traced.__name__)
            return
        from ice.cli import run_script

        run_script(traced)

    @overload
    async def run(
        self, function: Callable[..., Awaitable[R]], /, **args: Any
    ) -> FinishedRun[R]: ...
    @overload
    async def run(self, function: Callable[..., R], /, **args: Any) -> FinishedRun[R]: ...
    async def run(self, function: Callable[..., Any], /, **args: Any) -> FinishedRun[Any]:
        """Run a recipe. By the time this returns or raises, the run is stored."""
        recording = Recording(trace_module(function), args)
        try:
            return FinishedRun(recording.run.id, await recording.execute())
        finally:
            await recording.save()

    def load(self, reference: str, /) -> Callable[..., Awaitable[Any]]:
        """Return the recipe that a shipped name, `file.py[:function]` or `module:function` names.

        It is async, even if the function is not. Loading runs the file, so never take `reference`
        from text that you do not trust.
        """
        return load_recipe(reference)

    def agent(self, agent_name: str | None = None) -> "Agent":
        """Return an agent for the `model` setting, or for the model named here."""
        from ice.agents import Agent

        return Agent(agent_name)

    def settings(self, **values: Any) -> AbstractContextManager[Settings]:
        """Change settings within a `with` block, for this context only."""
        return override(**values)


recipe = _Recipe()
