"""Turn stored data back into the values that a function takes and returns."""

import contextlib
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from ice.replay._errors import ReplayError
from ice.store import Run
from ice.trace._marking import annotation
from ice.values import Plain, capture, dumps, is_whole, restore


def rebuild(value: Plain, kind: Any) -> Any:
    """Return the `kind` that JSON data stands for, or raise a ValueError that says why not."""
    from pydantic import PydanticUserError, TypeAdapter, ValidationError

    try:
        return TypeAdapter(kind).validate_json(dumps(value), strict=True, extra="forbid")
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise ValueError(f"{place}: {first['msg']}" if place else first["msg"]) from None
    except PydanticUserError:
        if isinstance(kind, type) and issubclass(kind, type(value)):  # Such as an `Answer`.
            with contextlib.suppress(TypeError):
                return kind(value)
        raise ValueError("That type cannot be made from JSON") from None


def arguments(run: Run, function: Callable[..., Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments to start a run again with. Those `given` win."""
    args = {name: _argument(run, function, name) for name in run.args if name not in given} | dict(
        given
    )
    try:
        inspect.signature(function).bind(**args)
    except TypeError as error:
        raise ReplayError(
            f"{function.__name__} does not take the arguments of run {run.id}"
            f" ({', '.join(run.args) or 'none'}): {error}. Give a new parameter a default, or"
            " start a new run."
        ) from None
    return args


def _argument(run: Run, function: Callable[..., Any], name: str) -> Any:
    stored = run.args[name]
    if not is_whole(stored):
        raise ReplayError(
            f"The argument {name!r} of run {run.id} could not be stored whole: it held a secret, or"
            " an object that is not data. Give it again from Python:"
            f" ice.replay.replay({run.id!r}, args={{{name!r}: ...}})."
        )
    kind = annotation(function, name)
    parameter = inspect.signature(function).parameters.get(name)
    if kind is Any and parameter and parameter.default not in (None, parameter.empty):
        kind = type(parameter.default)
    return restored(stored, kind)


def restored(stored: Plain, kind: Any) -> Any:
    """Return a stored value as a `kind`, or as plain data if it never was one."""
    from pydantic import PydanticUserError, TypeAdapter

    with contextlib.suppress(ValueError, PydanticUserError):
        value = TypeAdapter(kind).validate_python(restore(stored))
        # Python does not enforce annotations, so "5" must not become 5. A record may gain a field.
        is_record = isinstance(stored, dict) and not isinstance(value, dict)
        if is_record or capture(value, whole=True) == stored:
            return value
    return restore(stored)
