"""Find the function that a `RECIPE` names."""

import importlib
import inspect
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from ice._values import digest
from ice.errors import UsageError
from ice.recipe import MAIN
from ice.trace._decorator import trace_module


def load_recipe(reference: str) -> Callable[..., Awaitable[Any]]:
    """Load a shipped name, `file.py`, `file.py:function` or `module:function`, and trace it."""
    place, _, name = reference.rpartition(":")
    if reference.endswith(".py"):
        return trace_module(_main_of(_load_file(Path(reference)), reference))
    if not place:
        shipped = _async_functions(importlib.import_module("ice.recipes"))
        if name not in shipped:
            raise UsageError(
                f"There is no recipe {name!r}. Use file.py, file.py:function, module:function"
                f" or one of: {', '.join(sorted(shipped))}."
            )
        return shipped[name]
    module = _load_file(Path(place)) if place.endswith(".py") else _import(place)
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
    if "" not in sys.path:
        sys.path.append("")  # The `ice` command, unlike `python -m ice`, starts without it.
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        raise missing from None


def _load_file(path: Path) -> ModuleType:
    path = path.expanduser().absolute()
    if not path.is_file():
        raise UsageError(f"There is no file {path}. Check the path of the recipe.")
    # Named by its contents too, so that an edited file is loaded anew and no import is shadowed.
    source = path.read_bytes()
    name = f"{path.stem.replace('.', '_')}_{digest(str(path), source.hex())[:8]}"
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))  # As for a script, its neighbours can be imported.
        try:
            exec(compile(source, path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
