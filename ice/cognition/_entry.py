"""One entry of a memory."""

import copy
import os
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypeAlias, get_args

from ice._text import shorten
from ice.errors import UsageError

Role: TypeAlias = Literal["system", "user", "assistant", "function"]

DEFAULT_REGION = "default"
_ROLES = get_args(Role)


def new_id() -> str:
    return os.urandom(8).hex()


@dataclass(frozen=True)
class Entry:
    """Something said, thought or known. Wherever one is wanted, a dict of these fields will do."""

    role: Role
    content: str
    name: str | None = None
    region: str | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict, hash=False)
    # Left out of the repr, and so of traces, where they would make equal calls look different.
    id: str = field(default_factory=new_id, repr=False, compare=False)
    timestamp: float = field(default_factory=time.time, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.role not in _ROLES:
            raise UsageError(f"An entry's role cannot be {self.role!r}. Use: {', '.join(_ROLES)}.")
        if not isinstance(self.content, str):
            raise UsageError(f"An entry's content must be text, not {brief(self.content)}.")
        object.__setattr__(self, "metadata", copy.deepcopy(dict(self.metadata or {})))
        if self.region == DEFAULT_REGION:
            object.__setattr__(self, "region", None)

    def __str__(self) -> str:
        return f"{self.role}{f' ({self.name})' if self.name else ''}: {self.content}"


EntryLike: TypeAlias = Entry | Mapping[str, Any]
Entries: TypeAlias = EntryLike | Iterable[EntryLike]

_FIELDS = [each.name for each in fields(Entry)]


def as_entry(entry: EntryLike) -> Entry:
    if isinstance(entry, Entry):
        return entry
    if not isinstance(entry, Mapping) or not {"role", "content"} <= entry.keys():
        raise UsageError(
            f'An entry looks like {{"role": "user", "content": "Hello"}}, not {brief(entry)}.'
        )
    if unknown := entry.keys() - set(_FIELDS):
        raise UsageError(f"An entry has no field {unknown.pop()!r}. Put it in `metadata`.")
    return Entry(**entry)


def as_entries(entries: Entries) -> tuple[Entry, ...]:
    if isinstance(entries, (Mapping, str)) or not isinstance(entries, Iterable):
        return (as_entry(entries),)
    return tuple(map(as_entry, entries))


def shown(entry: Entry) -> dict[str, str]:
    """Return an entry as a trace shows it."""
    labels = {key: value for key in ("name", "region") if (value := getattr(entry, key))}
    return {"role": entry.role, "content": entry.content, **labels}


def brief(value: object) -> str:
    return shorten(repr(value), 60)
