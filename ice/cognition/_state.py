"""What a soul carries from one perception to the next."""

import inspect
import json
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ice.cognition._entry import brief
from ice.cognition._perception import Process
from ice.cognition._step import CortexStep
from ice.errors import IceError, UsageError
from ice.trace import trace


class SoulError(IceError):
    """A soul could not be opened or stored, or a process broke a rule."""


@dataclass(frozen=True)
class Stay:
    """A process, by name, and what lasts for as long as the soul stays in it."""

    process: str
    params: dict[str, Any] = field(default_factory=dict)
    previous: str | None = None
    count: int = 0
    memory: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class State:
    """A process works on copies of these dicts, so one that fails leaves no mark."""

    step: CortexStep[Any]
    stay: Stay
    soul_memory: dict[str, Any] = field(default_factory=dict)
    subprocess_memory: dict[str, dict[str, Any]] = field(default_factory=dict)


def storable(values: Mapping[str, Any], what: str) -> dict[str, Any]:
    """Return a deep copy, refusing whatever would not be the same after a restart."""
    if not isinstance(values, Mapping):
        raise SoulError(f"{what} must be a dict, not {brief(values)}.")
    copied = {}
    for key, value in values.items():
        try:
            copy = json.loads(json.dumps({key: value}, allow_nan=False))
        except (TypeError, ValueError, RecursionError):
            copy = None
        if copy != {key: value}:
            raise SoulError(
                f"{what}[{key!r}] cannot be stored: it is {brief(value)}. Use only text, finite"
                " numbers, booleans, None, lists, and dicts whose keys are text."
            )
        copied.update(copy)
    return copied


class Processes:
    """A soul's processes. They are stored by name, so each needs one of its own."""

    def __init__(self, processes: Iterable[Process], renamed: Mapping[str, Process]) -> None:
        self._given: dict[str, Process] = {}
        for process in [*processes, *renamed.values()]:
            name = getattr(process, "__name__", None)
            if name is None or not inspect.iscoroutinefunction(process):
                raise UsageError(
                    f"{brief(process)} cannot be a process. Use `async def name(step, manager)`."
                )
            if not _same(self._given.setdefault(name, process), process):
                raise UsageError(f"Two processes are called {name!r}. Rename one.")
        self.traced = {name: trace(process) for name, process in self._given.items()}
        self.renamed = {old: process.__name__ for old, process in renamed.items()}

    def name(self, process: Process) -> str:
        name = getattr(process, "__name__", "")
        if name not in self._given or not _same(self._given[name], process):
            raise SoulError(
                f"{name or brief(process)} is not one of this soul's processes. Give the function"
                " itself, and list it in `Soul(..., processes=[...])`."
            )
        return name

    def function(self, name: str) -> Process:
        """Return a process as its module now has it, which `recipe.main` may since have traced."""
        given = self._given[name]
        bound: Process = getattr(sys.modules.get(given.__module__), name, given)
        return bound if _same(bound, given) else given

    def restored(self, name: str, soul: str) -> str:
        """Return today's name for a process that was stored."""
        if (today := self.renamed.get(name, name)) not in self._given:
            raise SoulError(
                f"The soul {soul!r} was stored with a process called {name!r}, which it no longer"
                f' has. If that was renamed, pass `renamed={{"{name}": new_function}}`.'
            )
        return today


def _same(first: Process, second: Process) -> bool:
    return bool(inspect.unwrap(first) == inspect.unwrap(second))
