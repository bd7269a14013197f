"""Turn stored data back into the values that a function takes and returns."""

import contextlib
import inspect
import sys
from collections.abc import Callable, Mapping
from typing import Any

from ice._loading import load_recipe
from ice._values import Plain, annotation, capture, dumps, is_whole, restore
from ice.errors import UsageError
from ice.replay._errors import ReplayError
from ice.replay._recorded import Recorded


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


def arguments(
    recorded: Recorded, function: Callable[..., Any], given: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the arguments to start a run again with. Those `given` win."""
    run = recorded.run
    args = {name: _argument(recorded, function, name) for name in run.args if name not in given}
    args.update(given)
    try:
        inspect.signature(function).bind(**args)
    except TypeError as error:
        raise ReplayError(
            f"{function.__name__} does not take the arguments of run {run.id}"
            f" ({', '.join(run.args) or 'none'}): {error}. Give a new parameter a default, or"
            " start a new run."
        ) from None
    return args


def _argument(recorded: Recorded, function: Callable[..., Any], name: str) -> Any:
    run = recorded.run
    stored = run.args[name]
    if not is_whole(stored):
        if found := _recipe_argument(stored, recorded, function):
            return found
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


def _recipe_argument(stored: Plain, recorded: Recorded, function: Callable[..., Any]) -> Any:
    """Load a recipe that was passed to the recipe, as by `amplify --using`, if it can be found.

    Only its name was stored. Where it lives is known from the run's calls of it.
    """
    if not isinstance(stored, dict) or stored.get("type") != "function":
        return None
    name = str(stored.get("repr"))
    homes = {(each.module, each.file) for each in recorded.functions.values() if each.name == name}
    if len(homes) != 1 or not name.isidentifier():
        return None
    [(module, file)] = homes
    if module.startswith("ice.recipes."):
        reference = name
    elif recorded.run.imported or file is None:  # An imported run never chooses the user's code.
        return None
    elif module == recorded.module:
        return getattr(sys.modules.get(function.__module__), name, None)
    else:
        reference = f"{module if '.' in module else file}:{name}"
    try:
        return load_recipe(reference)
    except UsageError:
        return None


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
