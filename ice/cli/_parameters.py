"""Work out a flag for each of a recipe's parameters."""

import collections.abc
import enum
import inspect
import sys
import types
import typing
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from ice._loading import as_passages, is_recipe, load_recipe, parameter_type, takes_passages
from ice.errors import IceError, UsageError

View = Annotated[bool, Option("--view", help="Watch the run in the browser.")]

_RESERVED = ("json", "help")
_SCALARS = (str, int, float, bool, Path, datetime, enum.Enum)


def recipe_flags(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """Return Typer's parameters. One with a default is None when left out."""
    flags = []
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if name in _RESERVED:
            raise UsageError(f"--{name} is reserved. Rename that parameter of the recipe.")
        required = parameter.default is parameter.empty
        annotation = _annotation(function, parameter)
        if flag := _flag(parameter, annotation):
            default = parameter.empty if required else None
            flags.append(
                inspect.Parameter(name, parameter.KEYWORD_ONLY, default=default, annotation=flag)
            )
        elif required:
            raise UsageError(
                f"No flag can give {name}, which is a {inspect.formatannotation(annotation)}."
                " Give it a default, or make it text, a number, a path or a list of those."
            )
    return flags


def _annotation(function: Callable[..., Any], parameter: inspect.Parameter) -> Any:
    if (kind := parameter_type(function, parameter)) is Any:
        return type(parameter.default) if _has_value(parameter) else str
    if typing.get_origin(kind) in (typing.Union, types.UnionType):
        members = [member for member in typing.get_args(kind) if member is not types.NoneType]
        return str if str in members else members[0]
    return kind


def _has_value(parameter: inspect.Parameter) -> bool:
    # By identity: a default such as an array cannot say whether it equals None.
    return parameter.default is not parameter.empty and parameter.default is not None


def _flag(parameter: inspect.Parameter, annotation: Any) -> Any:
    name = parameter.name.strip("_").replace("_", "-")
    shown = _has_value(parameter) and str(parameter.default)
    if annotation is bool:
        return Annotated[bool, Option(f"--{name}/--no-{name}", show_default=shown)]
    if _is_scalar(annotation):
        return Annotated[annotation, Option(f"--{name}", show_default=shown)]
    if (typing.get_origin(annotation) or annotation) in (list, collections.abc.Sequence):
        [item] = typing.get_args(annotation) or [str]
        if _is_scalar(item):
            option = Option(f"--{name}", help="Repeat it for each item.", show_default=shown)
            return Annotated[types.GenericAlias(list, item), option]
    if load := _file_reader(annotation):
        option = Option(f"--{name}", parser=lambda path: _read(load, path), metavar="FILE")
        return Annotated[object, option]
    if is_recipe(annotation):
        return Annotated[object, Option(f"--{name}", parser=load_recipe, metavar="RECIPE")]
    if takes_passages(annotation):
        option = Option(f"--{name}", parser=as_passages, metavar="TEXT")
        return Annotated[list[object] if typing.get_args(annotation) else object, option]
    return None


def _file_reader(annotation: Any) -> Callable[[Path], Any] | None:
    # A recipe that names pandas has imported it.
    if (pandas := sys.modules.get("pandas")) and annotation is pandas.DataFrame:
        return typing.cast(Callable[[Path], Any], pandas.read_csv)
    load = getattr(annotation, "load", None)  # As a Paper has.
    return load if callable(load) else None


def _read(load: Callable[[Path], Any], path: str) -> Any:
    """Fail as a recipe that opened the file itself would. To Typer, a ValueError is wrong usage."""
    try:
        return load(Path(path))
    except (OSError, ValueError) as error:
        if isinstance(error, IceError):
            raise IceError(str(error)) from None
        cause = getattr(error, "strerror", None) or error
        raise IceError(f"Cannot read {path}: {cause}. Check the file.") from None


def _is_scalar(annotation: Any) -> bool:
    literal = typing.get_origin(annotation) is Literal
    return literal or (inspect.isclass(annotation) and issubclass(annotation, _SCALARS))
