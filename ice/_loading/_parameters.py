"""Turn outside data, such as a data set's cells, into the types that parameters ask for."""

import contextlib
import functools
import inspect
import json
import os
import types
import typing
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from pathlib import Path
from typing import Any

from ice._async import in_daemon_thread
from ice._text import shorten
from ice._values import Plain, as_text, resolve_annotation
from ice.errors import UsageError

_KEPT_FILES = 16
_UNIONS = (typing.Union, types.UnionType)


class Parameters:
    """A recipe's parameters. A file that a cell names is also looked for in `folder`.

    Text from outside names no code and no file. It may fill the parameters in `plain`, and a data
    set's cell may also name a document for those in `files`: `admit` checks both. `convert` checks
    neither, as it also takes what the user typed.
    """

    def __init__(self, function: Callable[..., Any], folder: Path) -> None:
        named = [
            parameter
            for parameter in inspect.signature(function).parameters.values()
            if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        ]
        self.types = {parameter.name: parameter_type(function, parameter) for parameter in named}
        self.required = {each.name for each in named if each.default is each.empty}
        self.files = {name for name, kind in self.types.items() if _loader(kind)}
        self.plain = {
            each.name
            for each in named
            if _is_plain(self.types[each.name], set())
            and (each.default is each.empty or _is_plain(type(each.default), set()))
        }
        self.folder = folder
        self._load = functools.lru_cache(_KEPT_FILES)(lambda kind, path: kind.load(path))

    def admit(self, cells: Mapping[str, Plain]) -> None:
        """Refuse cells that could name code, or a file outside `folder` and the working folder."""
        for name, cell in cells.items():
            if name in self.plain:
                continue
            if name not in self.files:
                raise UsageError(
                    f"{name} can name code or a file, so the data may not fill it. Give it with"
                    f" --arg {name}=VALUE, or rename the column."
                )
            path = self.locate(cell) if isinstance(cell, str) else None
            roots = (self.folder.resolve(), Path.cwd().resolve())
            if path and not any(map(path.resolve().is_relative_to, roots)):
                raise UsageError(
                    f"{shorten(repr(cell), 80)} lies outside the data set's folder and the working"
                    " folder. Move it into one of them."
                )

    def convert(self, cells: Mapping[str, Plain]) -> dict[str, Any]:
        """Return arguments, reading any file that a cell names."""
        return {name: self._convert(name, cell) for name, cell in cells.items()}

    async def prepare(self, cells: Mapping[str, Plain]) -> dict[str, Any]:
        """Like `convert`, but the event loop does not wait for a file."""
        if self.files:
            return await in_daemon_thread(lambda: self.convert(cells))
        return self.convert(cells)

    def locate(self, name: str) -> Path | None:
        """Return the file that a cell names."""
        paths = (Path(name).expanduser(), self.folder / name)
        return next((path for path in paths if path.is_file()), None)

    def _convert(self, name: str, cell: Plain) -> Any:
        kind = self.types[name]
        if kind is Any or type(cell) is kind:
            return cell
        if kind is str:
            return as_text(cell)
        if name in self.files and isinstance(cell, (str, Path)):
            if path := self.locate(str(cell)):
                return self._load(_loader(kind), path)
            raise UsageError(f"there is no file {str(cell)!r} for {name}. Check its path.")
        if (adapter := _adapter(kind)) is None:
            return cell
        with contextlib.suppress(ValueError):
            return adapter.validate_python(cell)
        with contextlib.suppress(ValueError, TypeError, RecursionError):
            return adapter.validate_python(json.loads(cell))
        if takes_passages(kind):
            with contextlib.suppress(ValueError):
                return adapter.validate_python(as_passages(cell))
        raise UsageError(
            f"{name} must be {inspect.formatannotation(kind)}, but it is"
            f" {shorten(repr(cell), 60)}. Write numbers as 1234.5, dates as 2024-12-31,"
            " and lists as JSON."
        )


def is_recipe(kind: Any) -> bool:
    """Recognise `Callable[..., Awaitable[...]]`, and a protocol with an async `__call__`."""
    if typing.get_origin(kind) is Callable and typing.get_args(kind):
        return typing.get_origin(typing.get_args(kind)[-1]) in (Awaitable, Coroutine)
    return inspect.isclass(kind) and inspect.iscoroutinefunction(kind.__call__)


def takes_passages(kind: Any) -> bool:
    """Recognise `Hit`, and a list or the like of them."""
    from ice.search import Hit

    return Hit in (kind, *typing.get_args(kind))


def as_passages(cell: Plain) -> Any:
    """Let a text stand for a `Hit`, as it does in a step's examples and labels."""
    from ice.search import Hit

    if isinstance(cell, list):
        return list(map(as_passages, cell))
    return Hit("", cell, "") if isinstance(cell, str) else cell


def _loader(kind: Any) -> Any:
    """Return the class that reads a file for this type, as `Paper` does for `Path | Paper`."""
    members = typing.get_args(kind) if typing.get_origin(kind) in _UNIONS else [kind]
    return next((each for each in members if hasattr(each, "load")), None)


def _is_plain(kind: Any, seen: set[type]) -> bool:
    """Say whether no part of a type, however deep, is a function, a class, a module or a path."""
    origin, parts = typing.get_origin(kind) or kind, list(typing.get_args(kind))
    if origin is typing.Annotated:
        return _is_plain(parts[0], seen)
    if kind is not origin and not inspect.isclass(origin):
        return origin is typing.Literal or all(_is_plain(part, seen) for part in parts)
    if not inspect.isclass(origin):  # An alias made by `type` or `NewType` has another within.
        inner = getattr(kind, "__value__", getattr(kind, "__supertype__", None))
        return inner is None or kind in seen or _is_plain(inner, seen | {kind})
    is_callable = any("__call__" in vars(base) for base in origin.__mro__)
    if is_callable or _loader(origin) or issubclass(origin, (os.PathLike, types.ModuleType)):
        return False
    if origin not in seen:
        with contextlib.suppress(NameError, TypeError):
            fields = typing.get_type_hints(origin).items()
            parts += [
                hint
                for name, hint in fields
                if not name.startswith("_") and typing.get_origin(hint) is not typing.ClassVar
            ]
    return origin.__name__ != "ImportString" and all(
        _is_plain(part, seen | {origin}) for part in parts
    )


def parameter_type(function: Callable[..., Any], parameter: inspect.Parameter) -> Any:
    """Return what a parameter takes besides None. With no annotation, a number's default tells."""
    if parameter.annotation is parameter.empty:
        return type(parameter.default) if type(parameter.default) in (int, float, bool) else Any
    try:
        kind = resolve_annotation(parameter.annotation, function)
    except NameError:  # Imported only for type checking.
        return Any
    if typing.get_origin(kind) is typing.Annotated:
        kind = kind.__origin__
    if typing.get_origin(kind) in _UNIONS:
        members = [member for member in typing.get_args(kind) if member is not types.NoneType]
        return members[0] if len(members) == 1 else kind
    return kind


@functools.cache
def _adapter(kind: Any) -> Any:
    import pydantic

    try:
        return pydantic.TypeAdapter(kind)
    except pydantic.PydanticUserError:  # A class that only Python can give.
        return None
