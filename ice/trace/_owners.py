"""Tell apart effects of one name and request, such as `wiki.search` and `code.search`."""

import contextlib
import enum
import inspect
import itertools
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ice._values import Plain, digest, without_secrets

_MAX_ITEMS = 20


def owner_of(function: Callable[..., Any], args: Mapping[str, Any], home: str) -> set[str]:
    """Return a hash of each thing that an effect belongs to, as `what:value`.

    Those are its qualified name, its module unless that is `home`, the variables that it closes
    over, and the attributes of its objects.
    """
    found: dict[str, Plain] = {}
    with contextlib.suppress(
        Exception
    ):  # An object's own code failed; that must not fail the call.
        function = inspect.unwrap(function)
        module = getattr(function, "__module__", None)
        found["def"] = [getattr(function, "__qualname__", None), module != home and module]
        for name, value in _subjects(function, args):
            found[name] = _glance(value)
            if _is_opaque(value):
                found |= {f"{name}_{key}": _glance(item) for key, item in _attributes(value)}
    return {f"{digest(k)[:6]}:{digest(v)[:8]}" for k, v in without_secrets(found).items()}


def same_owner(one: str | None, other: str | None) -> bool:
    """Say whether two stored owners agree on everything that both know."""
    known = dict(part.partition(":")[::2] for part in (one or "").split())
    parts = (part.partition(":") for part in (other or "").split())
    return all(known.get(what, value) == value for what, _, value in parts)


def _subjects(function: Any, args: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    yield from ((name, value) for name, value in args.items() if _is_opaque(value))
    if inspect.ismethod(function):
        yield "self", function.__self__
    elif not inspect.isfunction(function):  # A partial, or an object that can be called.
        yield "self", function
        yield "given", [getattr(function, "args", None), getattr(function, "keywords", None)]
        return
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # It has no value yet.
            yield name, cell.cell_contents


def _is_opaque(value: object) -> bool:
    """Say whether a trace holds no more of an object than its type."""
    return type(value).__repr__ is object.__repr__


def _attributes(value: object) -> Iterator[tuple[str, Any]]:
    yield from getattr(value, "__dict__", {}).items()
    for name in getattr(type(value), "__slots__", ()):
        yield name, getattr(value, name, None)


def _glance(value: Any, depth: int = 3) -> Plain:
    """Return enough of a value to recognise it by. Floats are left out, as many are times."""
    if value is None or isinstance(value, (str, bytes, int, os.PathLike, enum.Enum)):
        return str(value[:1000] if isinstance(value, (str, bytes)) else value)
    if depth and isinstance(value, (dict, list, tuple)):
        items = itertools.islice(value.items() if isinstance(value, dict) else value, _MAX_ITEMS)
        return [len(value), *(_glance(item, depth - 1) for item in items)]
    return (value if inspect.isfunction(value) else type(value)).__qualname__
