"""Work out which rows are left to run, and what has changed since an evaluation began."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

from ice._values import digest, redact
from ice.evals._columns import by_key
from ice.evals._data import DataSet, Item
from ice.store import Evaluations


class Task(NamedTuple):
    item: Item
    repeat: int


class Plan:
    """The rows to run. `kept` counts the stored ones that stay as they are."""

    def __init__(self, data: DataSet) -> None:
        self._data = data
        self._chosen = bytearray(data.size)
        self._done = bytearray(data.size * data.options.repeats)
        self.kept = self.kept_errors = 0
        self.kept_score = 0.0
        self.changes: list[str] = []

    def subtract(self, stored: Evaluations, id: str, *, retry_failed: bool) -> None:
        """Leave out what is stored, and note the rows that have been edited or removed."""
        repeats = self._data.options.repeats
        totals = stored.totals(id)
        self.kept, self.kept_errors = totals.n, totals.errors
        self.kept_score = sum(row.score or 0 for row in stored.rows(id))
        found, edited = 0, set[str]()
        for item in self._data:
            for row in stored.repeats(id, item.id):
                found += 1
                self._chosen[item.position] = True
                if not (same := by_key(row.data) == by_key(redact(item.data))):
                    edited.add(item.id)
                if row.repeat >= repeats:
                    continue
                if same and not (retry_failed and row.error is not None):
                    self._done[item.position * repeats + row.repeat] = True
                else:
                    self.kept -= 1
                    self.kept_errors -= row.error is not None
                    self.kept_score -= row.score or 0
        if edited:
            self.changes.append(f"rows edited in the data: {len(edited)}, such as {min(edited)!r}")
        if found < totals.n:
            self.changes.append(f"stored rows that are no longer in the data: {totals.n - found}")

    def choose(self) -> int:
        """Fill the limit or the sample, counting stored rows first. Return the number of tasks."""
        options = self._data.options
        size = min(filter(None, (self._data.size, options.limit, options.sample)))
        room = max(0, size - self._chosen.count(True))
        if options.sample:  # By a hash of the id, so that the order of the file does not matter.
            drawn = (
                (digest(options.seed, item.id), item.position)
                for item in self._data
                if not self._chosen[item.position]
            )
            for _, position in heapq.nsmallest(room, drawn):
                self._chosen[position] = True
        else:
            position = 0
            for _ in range(room):
                position = self._chosen.index(False, position)
                self._chosen[position] = True
        return self._chosen.count(True) * options.repeats - self._done.count(True)

    def __iter__(self) -> Iterator[Task]:
        repeats, last = self._data.options.repeats, self._chosen.rfind(True)
        for position, item in zip(range(last + 1), self._data, strict=False):
            for repeat in range(repeats if self._chosen[position] else 0):
                if not self._done[position * repeats + repeat]:
                    yield Task(item, repeat)
