"""Add an export's runs and evaluations to a store: all of them, or none."""

import contextlib
import hashlib
import itertools
import json
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from ice._values import dumps
from ice.errors import IceError
from ice.store._database import VERSION, changing, upgrade
from ice.store._export import FORMAT, TABLES, seal
from ice.store._labels import label_from
from ice.store._reader import Store
from ice.store._records import Call, Run
from ice.store._rows import JSON_COLUMNS

_OWNERS = {"calls": "run", "run_texts": "run", "evaluation_rows": "evaluation"}
_RECORDS = {"runs": Run, "calls": Call}


class Imported(msgspec.Struct):
    """The ids in an export, oldest first."""

    runs: list[str] = []
    evaluations: list[str] = []
    added: list[str] = []
    """Those of either kind that the store did not have, or had only unfinished."""
    labels: int = 0
    """How many labels were new, or later than the store's."""


def import_runs(store: Store, path: str | os.PathLike[str]) -> Imported:
    """Add what the file at `path` holds to the store, marked as imported."""
    path = Path(path)
    if path.exists() and not path.is_file():  # A pipe cannot be read twice.
        raise IceError(f"{path} is not a file. Give one that `ice export -o FILE` wrote.")
    (_, header), *_ = (line for line in _lines(path) if line[0] == 0)  # Checked whole, first.
    version = json.loads(header)["version"]
    with changing(store.folder) as connection:
        importer = _Importer(connection)
        for place, table, row in _rows(path) if version == VERSION else _upgraded(path, version):
            with _valid(path, place):
                importer.add(table, row)
    return importer.found


def _rows(path: Path) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Yield where each row is, its table, and the row."""
    for number, line in itertools.islice(_lines(path), 1, None):
        with _valid(path, place := f"line {number}"):
            record = json.loads(line)
            found = place, record["table"], record["row"]
        yield found


def _upgraded(path: Path, version: int) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Pass an older export's rows through the migrations, in a temporary database."""
    with contextlib.closing(sqlite3.connect("")) as scratch:
        upgrade(scratch, 0, version)
        columns = _columns(scratch)
        for place, table, row in _rows(path):
            with _valid(path, place):
                _insert(scratch, table, columns[table], row)
        try:
            upgrade(scratch, version)
        except sqlite3.DatabaseError as error:
            raise _damaged(path, f"its rows cannot be upgraded: {error}") from error
        for table, names in _columns(scratch).items():
            order = "ORDER BY rowid" if table in ("runs", "calls", "evaluations") else ""
            for cells in scratch.execute(f"SELECT {', '.join(names)} FROM {table} {order}"):
                yield f"one of its {table}", table, dict(zip(names, cells, strict=True))


@contextlib.contextmanager
def _valid(path: Path, place: str) -> Iterator[None]:
    try:
        yield
    except (
        *(ValueError, KeyError, TypeError, OverflowError, RecursionError),
        *(sqlite3.IntegrityError, sqlite3.ProgrammingError),
    ) as error:
        raise _damaged(path, f"{place} is not a valid row: {error}") from error


def _columns(connection: sqlite3.Connection) -> dict[str, list[str]]:
    query = "SELECT name FROM pragma_table_info(?) WHERE name != 'seq'"
    found = {table: [name for (name,) in connection.execute(query, (table,))] for table in TABLES}
    return {table: names for table, names in found.items() if names}


def _insert(
    connection: sqlite3.Connection, table: str, names: list[str], row: dict[str, Any]
) -> None:
    conflict = "IGNORE" if table in ("functions", "texts", "text_bases") else "REPLACE"
    connection.execute(
        f"INSERT OR {conflict} INTO {table} ({', '.join(names)})"
        f" VALUES ({', '.join('?' * len(names))})",
        [row[name] for name in names],
    )


class _Importer:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.found = Imported()
        self._connection = connection
        self._added: dict[str, bool] = {}
        self._columns = _columns(connection)

    def add(self, table: str, row: dict[str, Any]) -> None:
        if kind := _RECORDS.get(table):
            values = {name: _value(name, row[name]) for name in kind.__struct_fields__}
            msgspec.convert(values, kind, strict=False)
        if table in ("runs", "evaluations"):
            if not self._admit(table, row):
                return
            # No process here is writing it, so if it was running it reads as `died`.
            row |= {"imported": 1, "process": None}
        elif table == "labels":
            label = label_from(row)
            query = "SELECT 1 FROM labels WHERE run = ? AND call = ? AND created >= ?"
            if self._connection.execute(query, (label.run, label.call, label.created)).fetchone():
                return
            self.found.labels += 1
        elif table in _OWNERS and not self._added[row[_OWNERS[table]]]:
            return
        elif table == "evaluation_rows":
            if row["run"] not in self._added:
                raise ValueError("its run is missing")
            # It must not claim a run of the store's own, which would be pruned with it.
            judged = msgspec.json.decode(row["judged"], type=dict[str, str]).items()
            row["judged"] = dumps({name: run for name, run in judged if run in self._added})
        _insert(self._connection, table, self._columns[table], row)

    def _admit(self, table: str, row: dict[str, Any]) -> bool:
        """Take what is new, and what has changed since an earlier export brought it."""
        if not str.isalnum(row["id"]):
            raise ValueError("its id is not hexadecimal")
        getattr(self.found, table).append(row["id"])
        time = "ended" if table == "runs" else "updated"
        query = f"SELECT imported, coalesce({time}, 0) FROM {table} WHERE id = ?"
        stored = self._connection.execute(query, (row["id"],)).fetchone()
        added = stored is None or bool(stored[0] and stored[1] < (row[time] or 0))
        self._added[row["id"]] = added
        if added:
            self.found.added.append(row["id"])
        return added


def _value(name: str, cell: Any) -> Any:
    return json.loads(cell) if name in JSON_COLUMNS and cell is not None else cell


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield the header as 0, then the numbered rows. Raise at the end if the checksum is wrong."""
    checksum = hashlib.sha256()
    try:
        with path.open("rb") as start:
            encoding = json.detect_encoding(start.read(4))
        with path.open(encoding=encoding, errors="replace") as file:
            # From the start alone, since a file of another kind may be one huge line.
            _check_header(path, file.read(1000).strip().partition("\n")[0])
            file.seek(0)
            lines = ((n, line) for n, raw in enumerate(file, 1) if (line := raw.strip()))
            _, header = next(lines, (0, ""))
            checksum.update(header.encode())
            yield 0, header
            for number, line in lines:
                if line.startswith('{"sha256"'):
                    if line != seal(checksum.hexdigest()):
                        raise _damaged(path, "it was changed after it was written")
                    if next(lines, None):
                        raise _damaged(path, f"there is more after its end, on line {number}")
                    return
                checksum.update(line.encode())
                yield number, line
    except OSError as error:
        raise IceError(f"Cannot read {path}: {error.strerror}. Check the name.") from error
    raise _damaged(path, "its end is missing")


def _check_header(path: Path, line: str) -> None:
    header = None
    with contextlib.suppress(ValueError, RecursionError):
        header = json.loads(line)
    if not (
        isinstance(header, dict)
        and header.get("format") == FORMAT
        and type(header.get("version")) is int
    ):
        raise IceError(
            f"{path} does not start as an export does. Give a file just as `ice export` wrote it."
        )
    if header["version"] > VERSION:
        raise IceError(
            f"{path} is from a newer release (format {header['version']}; this one reads"
            f" {VERSION}). Upgrade ICE Recipes."
        )


def _damaged(path: Path, cause: str) -> IceError:
    return IceError(f"{path} is damaged: {cause}. Nothing was imported. Export it again.")
