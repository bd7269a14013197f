"""Copy a value, as it is now, into plain data. What JSON cannot hold becomes a mark."""

import dataclasses
import datetime
import enum
import math
import os
import re
import sys
from collections import deque
from collections.abc import Iterable, Mapping
from types import FunctionType, MethodType, SimpleNamespace
from typing import Any

from ice._values._marks import MARK, Mark, Plain, mark
from ice._values._secrets import known_keys, scrub, without_secrets

MAX_DEPTH = 100
MAX_ITEMS = 10_000
MAX_TEXT = 12_000_000
MAX_START = 1_000_000
"""What is kept of a string that does not fit."""
MAX_REPR = 1_000
MAX_REPEATED_ITEMS = 200_000
"""Even a whole copy has this limit, or shared parts could make it exponentially large."""

_ITEM_BYTES = 64
_KEY_MARGIN = 4096
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_SEQUENCES: tuple[Any, ...] = (list, tuple, deque)
_HIDDEN = mark("hidden")


def capture(value: object, *, whole: bool = False) -> Plain:
    """Return a copy that later changes to `value` leave alone. `whole` lifts the size limits.

    Secrets are still in it: `redact` removes them.
    """
    return capture_sized(value, whole)[0]


def capture_sized(value: object, whole: bool) -> tuple[Plain, int]:
    """Return `capture(value)`, and about how many bytes it takes."""
    copier = _Copier(whole)
    return copier.copy(value), copier.size


class _Copier:
    __slots__ = ("_ancestors", "_items_left", "_keys_read", "_seen", "_text_left", "size")

    def __init__(self, whole: bool) -> None:
        self.size = 0
        self._keys_read = False
        self._items_left = MAX_REPEATED_ITEMS if whole else MAX_ITEMS
        self._text_left = sys.maxsize if whole else MAX_TEXT
        self._ancestors: set[int] = set()
        self._seen: dict[int, object] | None = {} if whole else None

    def copy(self, value: Any) -> Plain:
        # Types are read with `type`, since `isinstance` would wake a lazy proxy.
        kind = type(value)
        if kind is str:
            return self._text(value)
        if value is None or kind is bool or kind is Mark:
            return value
        if kind is float:
            return value if math.isfinite(value) else mark("float", repr=repr(value))
        if kind is int:
            return value if value.bit_length() < 2048 else mark("int", hex=self._text(hex(value)))
        if id(value) in self._ancestors:
            return mark("cycle")
        if len(self._ancestors) >= MAX_DEPTH:
            return mark("cut")
        self._ancestors.add(id(value))
        try:
            return self._compound(value, kind)
        except Exception:  # The value's own code failed; that must not fail the call.
            return mark("object", type=kind.__name__)
        finally:
            self._ancestors.remove(id(value))

    def _compound(self, value: Any, kind: type) -> Plain:
        if issubclass(kind, dict):
            return self._pairs(value, value.items(), len(value))
        for base in _SEQUENCES:
            if issubclass(kind, base):
                return self._items(value, base.__iter__(value), base.__len__(value))
        if issubclass(kind, enum.Enum):
            return self.copy(value.value)
        if issubclass(kind, str):
            return self._text(str.__str__(value))
        if issubclass(kind, (int, float)):
            return self.copy(int(value) if issubclass(kind, int) else float(value))
        if issubclass(kind, (set, frozenset)):
            items = self._items(value, value, len(value))
            # Sorted, because a set's own order differs from process to process.
            return mark("set", items=sorted(items, key=repr) if type(items) is list else items)
        if issubclass(kind, (bytes, bytearray, memoryview)):
            return self._bytes(value)
        if (fields := _fields(value, kind)) is not None:
            return self._pairs(value, fields.items(), len(fields))
        if issubclass(kind, Mapping):
            return self._pairs(value, value.items(), len(value))
        return self._other(value, kind)

    def _other(self, value: Any, kind: type) -> Plain:
        if issubclass(kind, os.PathLike):
            return os.fsdecode(value)
        if issubclass(kind, (datetime.date, datetime.time)):
            return value.isoformat()
        if kind.__module__ in ("decimal", "fractions", "uuid"):
            return self._text(str(value))
        if numpy := sys.modules.get("numpy"):
            if issubclass(kind, numpy.generic) and type(item := value.item()) is not kind:
                return self.copy(item)
            if issubclass(kind, numpy.ndarray):
                room = self._room(value, value.size)
                items = self._items(None, value.flat[:room].tolist(), value.size)
                return mark("array", dtype=str(value.dtype), shape=list(value.shape), items=items)
        described = mark("object", type=kind.__name__)
        if issubclass(kind, (type, FunctionType, MethodType)):
            described["repr"] = value.__qualname__
        elif kind.__repr__ is not object.__repr__:
            # An address would make equal calls look different from run to run.
            text = _ADDRESS.sub("", repr(value)[: MAX_REPR + _KEY_MARGIN])
            if len(text) > MAX_REPR:
                self._read_keys()
            described["repr"] = scrub(text)[:MAX_REPR]
            self.size += len(described["repr"])
        return described

    def _text(self, text: str) -> Plain:
        length = len(text)
        if length <= self._text_left or length <= MAX_REPR:
            self._text_left -= length
            self.size += length
            return text
        kept, self._text_left = max(min(self._text_left, MAX_START), MAX_REPR), 0
        self.size += kept
        # Redacted first: half of a key could not be recognised later.
        self._read_keys()
        return mark("cut", length=length, start=without_secrets(text[: kept + _KEY_MARGIN])[:kept])

    def _bytes(self, value: Any) -> Plain:
        fits = 2 * len(value) <= self._text_left
        room = len(value) if fits else max(min(self._text_left, MAX_START) // 2, MAX_REPR)
        # With a margin: half of a key could not be recognised.
        text = bytes(value[: room + _KEY_MARGIN]).decode("latin-1")
        data = bytes(value[:room])
        self._text_left = self._text_left - 2 * len(data) if fits else 0
        self.size += 2 * len(data)
        self._read_keys()
        if without_secrets(text) is not text:  # In hex, it would not be recognised later.
            return mark("secret")
        kept = mark("bytes", hex=data.hex())
        return kept if len(data) >= len(value) else mark("cut", length=len(value), start=kept)

    def _read_keys(self) -> None:
        if not self._keys_read:
            self._keys_read = True
            known_keys()

    def _room(self, container: object, length: int) -> int:
        """Return how many of a container's items to copy."""
        if self._seen is not None and id(container) not in self._seen:
            self._seen[id(container)] = container
            room = length
        else:
            room = min(length, self._items_left)
            self._items_left -= room
        self.size += _ITEM_BYTES * (room + 1)
        return room

    def _items(self, container: object, items: Iterable[Any], length: int) -> Plain:
        room = length if container is None else self._room(container, length)
        kept = [self.copy(item) for _, item in zip(range(room), items, strict=False)]
        return kept if len(kept) == length else mark("cut", length=length, start=kept)

    def _pairs(self, container: object, items: Iterable[tuple[Any, Any]], length: int) -> Plain:
        room = self._room(container, length)
        pairs = [
            [self.copy(key), self.copy(item)]
            for _, (key, item) in zip(range(room), items, strict=False)
        ]
        named = {key: item for key, item in pairs if type(key) is str}
        fits = len(named) == len(pairs) and MARK not in named
        kept = named if fits else mark("dict", items=pairs)
        return kept if len(pairs) == length else mark("cut", length=length, start=kept)


def _fields(value: Any, kind: Any) -> dict[str, Any] | None:
    """Return the fields of a record, hiding those that it keeps out of its `repr`."""
    if dataclasses.is_dataclass(kind):
        shown = {field.name: field.repr for field in dataclasses.fields(kind)}
    elif hasattr(kind, "__pydantic_fields__"):
        shown = {name: field.repr for name, field in kind.__pydantic_fields__.items()}
        shown |= dict.fromkeys(value.__pydantic_extra__ or (), True)
    elif hasattr(kind, "__struct_fields__"):
        shown = dict.fromkeys(kind.__struct_fields__, True)
    elif kind is SimpleNamespace:
        return dict(vars(value))
    else:
        return None
    return {name: getattr(value, name) if shown[name] else _HIDDEN for name in shown}
