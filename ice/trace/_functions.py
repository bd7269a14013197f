"""What the tracer knows about a function: its source, its parameters, and how to import it."""

import functools
import inspect
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ice._values import digest
from ice.store import Function

_MISSING = inspect.Parameter.empty

traced_names: set[str] = set()
"""The names of all the functions that have been traced in this process."""


class Site:
    """A traced function. Its source is read at its first call in a run, never on import."""

    def __init__(self, function: Callable[..., Any], *, hidden: bool = False) -> None:
        self._function = function
        self.hidden = hidden
        """Whether its arguments, results and error messages are left out."""
        self.name: str = getattr(function, "__name__", type(function).__name__)
        traced_names.add(self.name)

    @functools.cached_property
    def record(self) -> Function:
        function = inspect.unwrap(self._function)
        name = getattr(function, "__qualname__", self.name)
        module = getattr(function, "__module__", None) or ""
        try:
            lines, line = inspect.getsourcelines(function)
            place = (inspect.getfile(function), line, textwrap.dedent("".join(lines)))
        except Exception:  # Typed at a prompt, not written in Python, or edited since.
            place = None
        # 52 bits, so that the id survives a JavaScript number.
        return Function(
            int(digest(name, module, place)[:13], 16), name, module, *place or [None] * 3
        )

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        """Return a call's arguments by name, defaults included."""
        if shape := self._shape:
            template, positional, required = shape
            named = template.copy()
            named.update(zip(positional, args))  # noqa: B905 (a keyword would slow every call)
            if kwargs:
                named.update(kwargs)
            if len(args) <= len(positional) and len(named) == len(template):
                for name in required:
                    if named[name] is _MISSING:
                        break
                else:
                    return named
        try:
            bound = self._signature.bind(*args, **kwargs)
        except (TypeError, ValueError):  # The call itself will say what is wrong.
            return {"args": args, **kwargs}
        bound.apply_defaults()
        return bound.arguments

    @functools.cached_property
    def _shape(self) -> tuple[dict[str, Any], list[str], list[str]] | None:
        """Defaults, positional names and required names, which bind much faster than `inspect`."""
        try:
            parameters = self._signature.parameters.values()
        except (TypeError, ValueError):
            return None
        if any(each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD) for each in parameters):
            return None
        return (
            {each.name: each.default for each in parameters},
            [each.name for each in parameters if each.kind is not each.KEYWORD_ONLY],
            [each.name for each in parameters if each.default is _MISSING],
        )

    @functools.cached_property
    def _signature(self) -> inspect.Signature:
        return inspect.signature(self._function)


def site_of(function: Callable[..., Any]) -> Site:
    """Return an effect's site. The function keeps it, so that the two are freed together."""
    function = getattr(function, "__func__", function)
    kept = getattr(function, "__dict__", {})
    site: Site | None = kept.get("_ice_effect_site")
    if site is None or site._function is not function:  # `functools.wraps` copies attributes.
        site = Site(function)
        if isinstance(kept, dict):
            kept["_ice_effect_site"] = site
    return site


def is_hidden(function: object) -> bool:
    """Return whether this function, or one that it wraps, keeps its values out of traces."""
    site = getattr(function, "_ice_site", None)
    return isinstance(site, Site) and site.hidden


def reference(function: Callable[..., Any], folder: str) -> str | None:
    """Return the `RECIPE` that loads this function again, or None if nothing does."""
    name = getattr(function, "__qualname__", "")
    module = sys.modules.get(getattr(function, "__module__", ""))
    file = getattr(module, "__file__", None)
    if module is None or file is None:
        return None
    if "<locals>" in name:  # A decorator without `functools.wraps` has hidden its name.
        inner = inspect.unwrap(function)
        own = ((key, each) for key, each in [*vars(module).items()] if inspect.isfunction(each))
        name = next((key for key, each in own if inspect.unwrap(each) is inner), name)
    if not _defines(module, name, function):
        return None
    if not module.__package__ or module.__spec__ is None:
        return f"{_absolute(file, folder)}:{name}"
    # A package that exports the function outlasts the private module that defines it.
    exported = _defines(sys.modules.get(module.__package__), name, function)
    return f"{module.__package__ if exported else module.__spec__.name}:{name}"


@functools.lru_cache(maxsize=64)
def _absolute(file: str, folder: str) -> str:
    return str(Path(folder, file))


def _defines(module: object, name: str, function: Callable[..., Any]) -> bool:
    found = getattr(module, name, None)
    return found is function or (
        callable(found) and inspect.unwrap(found) is inspect.unwrap(function)
    )
