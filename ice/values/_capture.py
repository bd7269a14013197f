"""Copy a value, as it is now, into plain data. What JSON cannot hold becomes a mark."""

import dataclasses
import enum
import math
import os
import traceback
from collections.abc import Mapping
from typing import Any, TypeAlias

Plain: TypeAlias = Any
"""None, a bool, an int, a finite float, a str, or lists and string-keyed dicts of those."""

MARK = "$ice"
"""The key of a dict that stands in for a value: `{"$ice": "cycle"}`."""

MAX_DEPTH = 50
MAX_ITEMS = 10_000
MAX_REPR = 1_000


def capture(value: object, *, whole: bool = False) -> Plain:
    """Return a copy that later changes to `value` leave alone. `whole` lifts the size limit."""
    if type(value) is str or value is None:
        return value
    return _Copier(math.inf if whole else MAX_ITEMS).copy(value)


def capture_error(error: BaseException) -> dict[str, Plain]:
    """Describe an exception, leaving the tracer's own frames out of its traceback."""
    report = traceback.TracebackException.from_exception(error)
    tracer = f"{os.sep}ice{os.sep}trace{os.sep}"
    report.stack[:] = [frame for frame in report.stack if tracer not in frame.filename]
    return {
        "type": type(error).__name__,
        "module": type(error).__module__,
        "message": str(report),
        "fatal": getattr(error, "fatal", False) is True,
        "traceback": "".join(report.format()),
    }


class _Copier:
    def __init__(self, items: float) -> None:
        self._items_left = items
        self._ancestors: set[int] = set()

    def copy(self, value: object) -> Plain:
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, enum.Enum):
            return self.copy(value.value)
        if isinstance(value, str):
            return str.__str__(value)
        if isinstance(value, int):
            return int(value) if value.bit_length() < 2048 else {MARK: "int", "hex": hex(value)}
        if isinstance(value, float):
            return float(value) if math.isfinite(value) else {MARK: "float", "repr": repr(value)}
        if isinstance(value, os.PathLike):
            return os.fsdecode(value)
        if id(value) in self._ancestors:
            return {MARK: "cycle"}
        if len(self._ancestors) >= MAX_DEPTH:
            return {MARK: "cut"}
        self._ancestors.add(id(value))
        try:
            return self._copy_compound(value)
        except Exception:  # The value's own code failed; that must not fail the call.
            return {MARK: "object", "type": type(value).__name__}
        finally:
            self._ancestors.remove(id(value))

    def _copy_compound(self, value: object) -> Plain:
        if isinstance(value, (list, tuple, Mapping)):
            self._items_left -= len(value)
            if self._items_left < 0:
                return {MARK: "cut", "length": len(value)}
            if isinstance(value, Mapping):
                return {str(key): self.copy(item) for key, item in value.items()}
            return [self.copy(item) for item in value]
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            return {
                field.name: self.copy(getattr(value, field.name))
                if field.repr
                else {MARK: "hidden"}
                for field in dataclasses.fields(value)
            }
        mark = {MARK: "object", "type": type(value).__name__}
        # An address in a default repr would make equal calls look different from run to run.
        if hasattr(value, "__qualname__"):
            mark["repr"] = value.__qualname__
        elif type(value).__repr__ is not object.__repr__:
            mark["repr"] = repr(value)[:MAX_REPR]
        return mark
