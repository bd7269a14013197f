"""Marks stand in for what JSON cannot hold, and for what was left out."""

from typing import Any, TypeAlias

Plain: TypeAlias = Any
"""None, a bool, an int, a finite float, a str, or lists and string-keyed dicts of those."""

MARK = "$ice"
"""The key of a dict that stands in for a value: `{"$ice": "cycle"}`."""

MASK = "[ice:secret"
"""How the text that replaces a secret within a string starts."""

_LOSSY = ("cut", "cycle", "hidden", "object", "secret")


class Mark(dict[str, Plain]):
    """Has a type of its own so that `capture` can tell it from a user's dict with that key."""

    __slots__ = ()


def mark(kind: str, **details: Plain) -> Mark:
    return Mark({MARK: kind, **details})


def is_whole(value: Plain) -> bool:
    """Return False if any part of a stored value was cut, redacted or could not be stored."""
    if isinstance(value, str):
        return MASK not in value
    if isinstance(value, dict):
        return value.get(MARK) not in _LOSSY and all(map(is_whole, (*value, *value.values())))
    return not isinstance(value, list) or all(map(is_whole, value))


def restore(value: Plain) -> Any:
    """Turn marks back into the floats, integers, bytes, sets, dicts and arrays they stand for."""
    if isinstance(value, list):
        return [restore(item) for item in value]
    if not isinstance(value, dict):
        return value
    if MARK not in value:
        return {key: restore(item) for key, item in value.items()}
    if not is_whole(value):
        return value
    match value[MARK]:
        case "float":
            return float(value["repr"])
        case "int":
            return int(value["hex"], 16)
        case "bytes":
            return bytes.fromhex(value["hex"])
        case "set":
            return _hashed(value, lambda: {_key(item) for item in value["items"]})
        case "dict":
            return _hashed(value, lambda: {_key(k): restore(item) for k, item in value["items"]})
        case "array":
            import numpy

            items = restore(value["items"])
            return numpy.array(items, value["dtype"]).reshape(value["shape"])
    return value


def _key(value: Plain) -> Any:
    key = tuple(map(_key, value)) if isinstance(value, list) else restore(value)
    return frozenset(key) if isinstance(key, set) else key


def _hashed(value: Plain, build: Any) -> Any:
    try:
        return build()
    except TypeError:  # A frozen dataclass was a key, and is now a dict.
        return value
