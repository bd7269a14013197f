"""A memory that never changes: the part of a `CortexStep` that needs no model."""

import dataclasses
from collections.abc import Awaitable, Callable, Iterable, Iterator
from typing import Self, TypeAlias, overload

from ice.cognition._entry import (
    DEFAULT_REGION,
    Entries,
    Entry,
    EntryLike,
    as_entries,
    new_id,
)
from ice.utils import map_async

# Ids only, newest first, so that a step shares its parent's list and keeps no old memory alive.
_Lineage: TypeAlias = "tuple[str, _Lineage] | None"


class Memory:
    """Entries in order, some of them in regions. Every operation returns a new memory."""

    entries: tuple[Entry, ...]
    region_order: tuple[str, ...]
    id: str
    _lineage: _Lineage

    def __init__(self, **more: object) -> None:
        vars(self).update(entries=(), region_order=(), id=new_id(), _lineage=None, **more)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("A CortexStep never changes. Its methods return new steps.")

    @property
    def ancestors(self) -> list[str]:
        """The ids of the steps that this one came from, oldest first."""
        ids, lineage = [], self._lineage
        while lineage:
            ids.append(lineage[0])
            lineage = lineage[1]
        return ids[::-1]

    def with_memory(self, entries: Entries) -> Self:
        """Append entries. One that names a region extends that region."""
        merged = list(self.entries)
        added = as_entries(entries)
        for entry in added:
            merged.insert(_end_of(entry.region, merged), entry)
        regional = any(entry.region for entry in added)
        return self._child(entries=_ordered(merged, self.region_order if regional else ()))

    def with_monologue(self, content: str) -> Self:
        """Append an assistant entry."""
        return self.with_memory(Entry("assistant", content))

    def prepend(self, entries: Entries) -> Self:
        """Put entries before all the others."""
        return self.splice(0, 0, entries)

    def replace(self, entries: Entries) -> Self:
        """Hold these entries and no others."""
        return self._child(entries=as_entries(entries))

    def splice(self, start: int, count: int, entries: Entries = ()) -> Self:
        """Put `entries` in place of the `count` entries from `start`."""
        before, rest = self.entries[:start], self.entries[start:]
        return self.replace([*before, *as_entries(entries), *rest[max(count, 0) :]])

    def filter(self, keep: Callable[[Entry], object]) -> Self:
        """Keep the entries that pass a test."""
        return self.replace(entry for entry in self if keep(entry))

    def map(self, change: Callable[[Entry], EntryLike]) -> Self:
        """Replace each entry. `dataclasses.replace` makes a changed copy of one."""
        return self.replace(change(entry) for entry in self)

    async def map_async(self, change: Callable[[Entry], Awaitable[EntryLike]]) -> Self:
        """Replace each entry, all at once."""
        return self.replace(await map_async(self, change))

    def find(self, test: Callable[[Entry], object]) -> Entry | None:
        """Return the first entry that passes a test."""
        return next(filter(test, self), None)

    def with_region(self, region: str, entries: Entries) -> Self:
        """Replace a region where it stands. A new one goes before the first entry with none."""
        placed = [dataclasses.replace(entry, region=region) for entry in as_entries(entries)]
        regions = [_region(entry) for entry in self]
        start = [*regions, DEFAULT_REGION].index(region if region in regions else DEFAULT_REGION)
        rest = [entry for entry in self.entries[start:] if _region(entry) != region]
        return self.replace(_ordered([*self.entries[:start], *placed, *rest], self.region_order))

    def order_regions(self, *regions: str) -> Self:
        """Put these regions first, once."""
        return self.replace(_ordered(self.entries, regions))

    def with_regional_order(self, *regions: str) -> Self:
        """Put these regions first, now and whenever a region is written."""
        return self._child(entries=_ordered(self.entries, regions), region_order=regions)

    def only_regions(self, *regions: str) -> Self:
        """Keep these regions. Entries with none are the region `default`."""
        return self.filter(lambda entry: _region(entry) in regions)

    def without_regions(self, *regions: str) -> Self:
        """Drop these regions. Entries with none are the region `default`."""
        return self.filter(lambda entry: _region(entry) not in regions)

    @overload
    def __getitem__(self, index: int) -> Entry: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: int | slice) -> Entry | Self:
        found = self.entries[index]
        return found if isinstance(found, Entry) else self.replace(found)

    def __iter__(self) -> Iterator[Entry]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)

    def __bool__(self) -> bool:
        return True

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __str__(self) -> str:
        return "\n".join(map(str, self))

    def _child(self, **changes: object) -> Self:
        child = object.__new__(type(self))
        vars(child).update(vars(self), id=new_id(), _lineage=(self.id, self._lineage), **changes)
        return child


def _region(entry: Entry) -> str:
    return entry.region or DEFAULT_REGION


def _end_of(region: str | None, entries: list[Entry]) -> int:
    if region is None:
        return len(entries)
    regions = [entry.region for entry in entries]
    if region in regions:
        return len(regions) - regions[::-1].index(region)
    return [*regions, None].index(None)


def _ordered(entries: Iterable[Entry], regions: tuple[str, ...]) -> tuple[Entry, ...]:
    if not regions:
        return tuple(entries)
    rank = {region: index for index, region in enumerate(regions)}
    return tuple(sorted(entries, key=lambda entry: rank.get(_region(entry), len(regions))))
