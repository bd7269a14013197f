"""Turn outside data, such as a data set's cells, into the types that parameters ask for."""

import contextlib
import functools
import inspect
import json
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


class Parameters:
    """A recipe's parameters. A file that a cell names is also looked for in `folder`."""

    def __init__(self, function: Callable[..., Any], folder: Path) -> None:
        named = [
            parameter
            for parameter in inspect.signature(function).parameters.values()
            if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        ]
        self.types = {parameter.name: parameter_type(function, parameter) for parameter in named}
        self.required = {each.name for each in named if each.default is each.empty}
        self.files = {name for name, kind in self.types.items() if hasattr(kind, "load")}
        self.folder = folder
        self._load = functools.lru_cache(_KEPT_FILES)(lambda kind, path: kind.load(path))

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
                return self._load(kind, path)
            raise UsageError(f"there is no file {str(cell)!r} for {name}. Check its path.")
        if (adapter := _adapter(kind)) is None:
            return cell
        with contextlib.suppress(ValueError):
            return adapter.validate_python(cell)
        with contextlib.suppress(ValueError, TypeError, RecursionError):
            return adapter.validate_python(json.loads(cell))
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
    if typing.get_origin(kind) in (typing.Union, types.UnionType):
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
