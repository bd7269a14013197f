"""Column names as people type them, and cells as text."""

import functools
import re
from collections.abc import Iterable, Mapping

from ice._text import shorten
from ice._values import Plain
from ice.errors import UsageError

NUMBERING = ("#", "no.", "no", "nr.", "nr", "№", "q#")
"""The keys of a column that counts a sheet's rows."""

_LISTED = 30


@functools.lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """Return what is left of a name without its case, spacing and separators."""
    return re.sub(r"[\s_\-:*\ufeff\u200b]+", "", name).casefold()


def by_key(row: Mapping[str, Plain]) -> dict[str, Plain]:
    return {column_key(name): value for name, value in row.items()}


def missing_column(name: str, where: str, found: Iterable[str], cure: str = "") -> UsageError:
    names = [shorten(each, 40) for each in found]
    listed = ", ".join(names[:_LISTED]) + ", …" * (len(names) > _LISTED)
    return UsageError(f"{where} has no column {name!r}. It has: {listed}. {cure}".rstrip())


def is_blank(value: Plain) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())
