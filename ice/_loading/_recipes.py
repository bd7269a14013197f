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
from ice.trace import is_function, trace_module

MAIN = "__ice_main__"
"""The module attribute under which `recipe.main` leaves its function."""


def load_recipe(reference: str | Callable[..., Any]) -> Callable[..., Awaitable[Any]]:
    """Trace a function, or load a shipped name, `file.py[:function]` or `module:function`."""
    if not isinstance(reference, str):
        return trace_module(reference)
    place, _, name = reference.rpartition(":")
    if reference.endswith(".py"):
        return trace_module(_main_of(load_file(Path(reference), "recipe"), reference))
    if not place:
        if name not in (shipped := shipped_recipes()):
            raise UsageError(
                f"There is no recipe {name!r}. Use file.py, file.py:function, module:function"
                f" or one of: {', '.join(sorted(shipped))}."
            )
        return shipped[name]
    module = load_file(Path(place), "recipe") if place.endswith(".py") else _import(place)
    if not is_function(function := getattr(module, name, None)):
        names = ", ".join(_own_functions(module)) or "none"
        raise UsageError(f"{place} has no function {name!r}. It has: {names}.")
    return trace_module(function)


def shipped_recipes() -> dict[str, Callable[..., Awaitable[Any]]]:
    """Return the recipes that ship, by name."""
    recipes = importlib.import_module("ice.recipes")
    found = inspect.getmembers(recipes, inspect.iscoroutinefunction)
    return {name: function for name, function in found if name in recipes.__all__}


def _own_functions(module: ModuleType) -> dict[str, Callable[..., Any]]:
    return {
        name: function
        for name, function in inspect.getmembers(module, is_function)
        if f"{function.__module__}.".startswith(f"{module.__name__}.")
    }


def _main_of(module: ModuleType, reference: str) -> Callable[..., Any]:
    """Return what `recipe.main` named, or the one async function, or the one public function."""
    own = _own_functions(module)
    likely = [function for function in own.values() if inspect.iscoroutinefunction(function)]
    likely = likely or [function for name, function in own.items() if not name.startswith("_")]
    main = getattr(module, MAIN, likely[0] if len(likely) == 1 else None)
    if main is None:
        raise UsageError(
            f"Cannot tell which function of {reference} to run. End it with recipe.main(function),"
            f" or use {reference}:function. It has: {', '.join(own) or 'none'}."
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
