"""Tell apart effects of one name and request, such as `wiki.search` and `code.search`."""

import contextlib
import enum
import functools
import inspect
import itertools
import os
from collections.abc import Callable, Hashable, Iterator, Mapping
from types import FunctionType
from typing import Any, TypeAlias

from ice._values import digest, without_secrets

_MAX_ITEMS = 20


Traits: TypeAlias = frozenset[tuple[str, Hashable]]


def traits_of(function: Callable[..., Any], args: Mapping[str, Any], home: str) -> Traits:
    """Return what an effect belongs to.

    That is its qualified name, its module unless that is `home`, the variables that it closes
    over, and the attributes of its objects.
    """
    found: dict[str, Hashable] = {}
    try:
        function = inspect.unwrap(function) if hasattr(function, "__wrapped__") else function
        module = getattr(function, "__module__", None)
        found["def"] = getattr(function, "__qualname__", None), module != home and module
        for name, value in _subjects(function, args):
            found[name] = _glance(value)
            if _is_opaque(value):
                found |= {f"{name}_{key}": _glance(item) for key, item in _attributes(value)}
    except Exception:  # An object's own code failed; that must not fail the call.
        pass
    return frozenset(found.items())


@functools.lru_cache(maxsize=64)
def as_owner(traits: Traits) -> str:
    """Return traits as they are stored: a hash of each, as `what:value`."""
    named = without_secrets(dict(traits))
    return " ".join(sorted(f"{digest(name)[:6]}:{digest(named[name])[:8]}" for name in named))


def differences(one: str | None, other: str | None) -> set[tuple[str, str, str]]:
    """Return each trait that two stored owners both have and disagree on, with its two values."""
    if one == other or not (one and other):
        return set()
    known = dict(part.partition(":")[::2] for part in one.split())
    parts = (part.partition(":")[::2] for part in other.split())
    return {(what, known[what], value) for what, value in parts if known.get(what, value) != value}


def traits_by_hash(
    function: Callable[..., Any], args: Mapping[str, Any], home: str
) -> dict[str, Hashable]:
    """Return an effect's traits under the names that `differences` gives them."""
    return {digest(name)[:6]: value for name, value in traits_of(function, args, home)}


def lasting(before: Traits, after: Traits, changed: set[tuple[str, str]], scope: str) -> Traits:
    """Leave out what effects have changed, such as a cart's items, and add to `changed`.

    A replay skips those effects, so it would not see the same values.
    """
    changed.update((scope, name) for name, _ in before ^ after)
    return frozenset(trait for trait in before if (scope, trait[0]) not in changed)


def _subjects(function: Any, args: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in args.items():
        if _is_opaque(value):
            yield name, value
    if type(function) is FunctionType and not function.__closure__:
        return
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


def _glance(value: Any, depth: int = 3) -> Hashable:
    """Return enough of a value to recognise it by. Floats are left out, as many are times."""
    if value is None or isinstance(value, (str, bytes, int, os.PathLike, enum.Enum)):
        return str(value[:1000] if isinstance(value, (str, bytes)) else value)
    if depth and isinstance(value, (dict, list, tuple)):
        items = itertools.islice(value.items() if isinstance(value, dict) else value, _MAX_ITEMS)
        return len(value), *(_glance(item, depth - 1) for item in items)
    return (value if inspect.isfunction(value) else type(value)).__qualname__
