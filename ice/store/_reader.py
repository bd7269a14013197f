"""Read runs and calls."""

import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from ice import settings
from ice.errors import IceError
from ice.store._database import DATABASE, explained, read_store
from ice.store._liveness import status_now
from ice.store._records import Call, Function, Run
from ice.store._rows import Record, columns, read
from ice.store._texts import value_reader


class Store:
    """The runs in a folder, by default the `traces` setting. Reading never creates a store.

    A run is named by its id, a unique prefix of that, or `last`.
    """

    _shared_values = 0

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        self.folder = settings.current().traces if folder is None else Path(folder)
        self._connection: sqlite3.Connection | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    @property
    def connection(self) -> sqlite3.Connection | None:
        """The open database, or None while the folder holds no store."""
        if self._connection is None and (self.folder / DATABASE).exists():
            self._connection = read_store(self.folder)
        return self._connection

    def runs(self, limit: int | None = None) -> list[Run]:
        """Return runs, newest first."""
        clause = "runs ORDER BY started DESC LIMIT ?"
        return self._runs(clause, -1 if limit is None else limit)

    def run(self, reference: str) -> Run:
        """Return the run with this id or unique prefix, or the newest for `last`."""
        if reference == "last":
            found = self.runs(limit=1)
        else:
            prefix = reference.strip().lower()
            clause = "runs WHERE id >= ? AND id < ? LIMIT 2"
            found = self._runs(clause, prefix, prefix + "~") if prefix else []
        if not found:
            raise IceError(
                f"There is no run {reference!r} in {self.folder}. `ice runs` lists them."
            )
        if len(found) > 1:
            raise IceError(f"More than one run starts with {reference!r}. Give more of its id.")
        return found[0]

    def calls(self, run: str) -> Iterator[Call]:
        """Yield the calls of a run, in starting order."""
        return self._calls(self._id(run), "ORDER BY id")

    def call(self, run: str, id: int) -> Call:
        """Return one call of a run."""
        for call in self._calls(self._id(run), "AND id = ?", id):
            return call
        raise IceError(f"Run {run} has no call {id}. `ice show {run}` lists its calls.")

    def function(self, id: int) -> Function:
        """Return the function that a call names."""
        for row in self._select(f"{columns(Function)} FROM functions WHERE id = ?", id):
            return Function(*row)
        raise IceError(f"There is no function {id} in {self.folder}.")

    def _id(self, reference: str) -> str:
        is_id = self._column("1 FROM runs WHERE id = ?", reference)
        return reference if is_id else self.run(reference).id

    def _runs(self, clause: str, *values: object) -> list[Run]:
        runs = list(self._records(Run, clause, *values))
        for index, run in enumerate(runs):
            if status_now(self.folder, run.status, run.process) == "died":
                # Read again, since it may have finished and exited after the first reading.
                runs[index] = run = next(self._records(Run, "runs WHERE id = ?", run.id), run)
                if run.status == "running":
                    run.status = "died"
        return runs

    def _calls(self, run: str, clause: str, *values: object) -> Iterator[Call]:
        # Judged before the calls are read, for the same reason.
        found = self._column("process FROM runs WHERE id = ?", run)
        unfinished = status_now(self.folder, "running", found[0] if found else None)
        for call in self._records(Call, f"calls WHERE run = ? {clause}", run, *values):
            if call.status == "running":
                call.status = unfinished
            yield call

    def _records(self, kind: type[Record], clause: str, *values: object) -> Iterator[Record]:
        if connection := self.connection:
            read_value = value_reader(connection, self._shared_values)
            with explained(self.folder / DATABASE):  # A long value is read by a query of its own.
                for row in self._select(f"{columns(kind)} FROM {clause}", *values):
                    yield read(read_value, kind, row)

    def _column(self, query: str, *values: object) -> list[Any]:
        return [row[0] for row in self._select(query, *values)]

    def _select(self, query: str, *values: object) -> Iterator[Any]:
        if connection := self.connection:
            with explained(self.folder / DATABASE):
                yield from connection.execute(f"SELECT {query}", values)
