"""The one order in which tables sort stored values."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any, TypeVar

from ice._values import MARK, Plain
from ice.evals import Interval

T = TypeVar("T")

_NUMERAL = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,6})?\s*", re.IGNORECASE)
_DIGITS = re.compile(r"\d{1,30}")
_NUMBER, _TEXT, _LIST, _NOTHING = range(4)


def in_order(items: Iterable[T], value: Callable[[T], Plain], descending: bool) -> list[T]:
    """Sort numbers by size, text alphabetically and lists item by item. Blanks always come last."""
    keyed = [(_key(value(item)), item) for item in items]
    keyed.sort(key=lambda pair: pair[0], reverse=descending)
    keyed.sort(key=lambda pair: pair[0][0] == _NOTHING)
    return [item for _, item in keyed]


def _key(value: Plain) -> tuple[Any, ...]:
    if isinstance(value, Interval):
        return _NUMBER, value.mean
    if isinstance(value, dict):
        return _key(_unmarked(value) if MARK in value else list(value.values()))
    if isinstance(value, list):
        return _LIST, [*map(_key, value)]
    if isinstance(value, str):
        if len(value) < 1000 and _NUMERAL.fullmatch(value):  # As a Decimal is stored.
            return _NUMBER, Decimal(value)
        letters = value.casefold()
        if not letters.isascii():
            parts = unicodedata.normalize("NFKD", letters)
            letters = "".join(part for part in parts if not unicodedata.combining(part))
        return _TEXT, _DIGITS.sub(lambda digits: digits[0].zfill(12), letters), value
    return (_NOTHING,) if value is None or value != value else (_NUMBER, value)


def _unmarked(value: dict[str, Plain]) -> Plain:
    if value[MARK] == "float":
        return float(value["repr"])
    if value[MARK] == "int" and isinstance(value["hex"], str):
        return int(value["hex"], 16)
    return next((value[part] for part in ("start", "items", "repr", "hex") if part in value), None)
