"""Add an export's runs and evaluations to a store: all of them, or none."""

import contextlib
import hashlib
import json
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from ice.errors import IceError
from ice.store._database import DATABASE, VERSION, explained, open_store, transaction
from ice.store._export import FORMAT, TABLES, seal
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


def import_runs(store: Store, path: str | os.PathLike[str]) -> Imported:
    """Add what the file at `path` holds to the store, marked as imported."""
    folder, path = store.folder, Path(path)
    if path.exists() and not path.is_file():  # A pipe cannot be read twice.
        raise IceError(f"{path} is not a file. Give one that `ice export -o FILE` wrote.")
    for _ in _lines(path):  # Checked whole before a store is made or locked.
        pass
    with (
        contextlib.closing(open_store(folder)) as connection,
        explained(folder / DATABASE),
        transaction(connection),
    ):
        importer = _Importer(connection)
        for number, line in _lines(path):
            try:
                record = json.loads(line)
                importer.add(record["table"], record["row"])
            except (
                *(ValueError, KeyError, TypeError, OverflowError, RecursionError),
                *(sqlite3.IntegrityError, sqlite3.ProgrammingError),
            ) as error:
                raise _damaged(path, f"line {number} is not a valid row: {error}") from error
    return importer.found


class _Importer:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.found = Imported()
        self._connection = connection
        self._added: dict[str, bool] = {}
        self._columns = {
            table: [
                column[1]
                for column in connection.execute(f"PRAGMA table_info({table})")
                if column[1] != "seq"
            ]
            for table in TABLES
        }

    def add(self, table: str, row: dict[str, Any]) -> None:
        if kind := _RECORDS.get(table):
            values = {name: _value(name, row[name]) for name in kind.__struct_fields__}
            msgspec.convert(values, kind, strict=False)
        if table in ("runs", "evaluations"):
            if not self._admit(table, row):
                return
            # No process here is writing it, so if it was running it reads as `died`.
            row |= {"imported": 1, "process": None}
        elif table in _OWNERS and not self._added[row[_OWNERS[table]]]:
            return
        elif table == "evaluation_rows" and row["run"] not in self._added:
            raise ValueError("its run is missing")
        names = self._columns[table]
        conflict = "IGNORE" if table in ("functions", "texts", "text_bases") else "REPLACE"
        self._connection.execute(
            f"INSERT OR {conflict} INTO {table} ({', '.join(names)})"
            f" VALUES ({', '.join('?' * len(names))})",
            [row[name] for name in names],
        )

    def _admit(self, table: str, row: dict[str, Any]) -> bool:
        """Take what is new, and the end of what an earlier export brought unfinished."""
        if not str.isalnum(row["id"]):
            raise ValueError("its id is not hexadecimal")
        getattr(self.found, table).append(row["id"])
        query = f"SELECT imported, coalesce(ended, 0) FROM {table} WHERE id = ?"
        stored = self._connection.execute(query, (row["id"],)).fetchone()
        added = stored is None or bool(stored[0] and stored[1] < (row["ended"] or 0))
        self._added[row["id"]] = added
        if added:
            self.found.added.append(row["id"])
        return added


def _value(name: str, cell: Any) -> Any:
    return json.loads(cell) if name in JSON_COLUMNS and cell is not None else cell


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield the numbered lines that hold rows, and raise at the end if the checksum is wrong."""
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
