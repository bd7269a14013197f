"""Turn annotations, which may be written as strings, into types."""

import inspect
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, get_type_hints


def resolve_annotation(written: Any, function: Callable[..., Any]) -> Any:
    """Return the type that is meant in `function`'s module, or raise `NameError`."""
    inner = inspect.unwrap(getattr(function, "func", function))
    holder = SimpleNamespace(__annotations__={"value": written})
    return get_type_hints(holder, getattr(inner, "__globals__", {}), include_extras=True)["value"]


def annotation(function: Callable[..., Any], name: str) -> Any:
    """Return the type of a parameter or of `return`: `Any` if only a type checker imports it."""
    written = getattr(inspect.unwrap(function), "__annotations__", {}).get(name, Any)
    try:
        return resolve_annotation(written, function)
    except NameError:
        return Any
