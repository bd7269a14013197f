"""Find the function that a `RECIPE` names."""

import importlib
import inspect
from collections.abc import Awaitable, Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from ice._imports import FOLDER, importable
from ice._loading._files import load_file
from ice.errors import UsageError
from ice.trace import trace_module

MAIN = "__ice_main__"
"""The module attribute under which `recipe.main` leaves its function."""


def load_recipe(reference: str) -> Callable[..., Awaitable[Any]]:
    """Load a shipped name, `file.py`, `file.py:function` or `module:function`, and trace it."""
    place, _, name = reference.rpartition(":")
    if reference.endswith(".py"):
        return trace_module(_main_of(load_file(Path(reference), "recipe"), reference))
    if not place:
        shipped = _async_functions(importlib.import_module("ice.recipes"))
        if name not in shipped:
            raise UsageError(
                f"There is no recipe {name!r}. Use file.py, file.py:function, module:function"
                f" or one of: {', '.join(sorted(shipped))}."
            )
        return shipped[name]
    module = load_file(Path(place), "recipe") if place.endswith(".py") else _import(place)
    functions = _async_functions(module)
    if name not in functions:
        raise UsageError(
            f"{place} has no async function {name!r}. It has: {', '.join(functions) or 'none'}."
        )
    return trace_module(functions[name])


def _async_functions(module: ModuleType) -> dict[str, Callable[..., Awaitable[Any]]]:
    return dict(inspect.getmembers(module, inspect.iscoroutinefunction))


def _main_of(module: ModuleType, reference: str) -> Callable[..., Awaitable[Any]]:
    functions = _async_functions(module)
    own = [function for function in functions.values() if function.__module__ == module.__name__]
    main = getattr(module, MAIN, own[0] if len(own) == 1 else None)
    if main is None:
        raise UsageError(
            f"Cannot tell which function of {reference} to run. End it with recipe.main(function),"
            f" or use {reference}:function."
        )
    return main


def _import(name: str) -> ModuleType:
    missing = UsageError(f"There is no module {name!r}. For a file, use {name}.py.")
    if name.startswith("."):
        raise missing
    here = str(Path.cwd())  # The `ice` command, unlike `python -m ice`, starts without it.
    try:
        with importable(here):
            module = importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        raise missing from None
    if str(getattr(module, "__file__", "")).startswith(str(Path(here, name.partition(".")[0]))):
        setattr(module, FOLDER, here)
    return module
