"""Records to rows and back, with long strings moved into `texts`."""

import contextlib
import hashlib
import sqlite3
from collections.abc import Iterable
from typing import Any, TypeVar

import msgspec

from ice.store._records import Call, Function, Run
from ice.values import MARK, Plain, dumps, loads

LONG_TEXT = 4096
TEXT_START = 200

_JSON_COLUMNS = {"args", "result", "error", "fields", "interpolations", "settings", "fork"}

Record = TypeVar("Record", Run, Call)


def columns(kind: type[msgspec.Struct]) -> str:
    """Return the columns of a record's table, in the order that `read` expects."""
    return ", ".join(kind.__struct_fields__)


def _insert(table: str, kind: type[msgspec.Struct]) -> str:
    return f"INTO {table} ({columns(kind)}) VALUES ({', '.join('?' * len(kind.__struct_fields__))})"


# Replacing a call gives it a new `seq`. A run is updated in place, as other rows refer to it.
_WRITE_CALL = f"REPLACE {_insert('calls', Call)}"
_WRITE_FUNCTION = f"INSERT OR IGNORE {_insert('functions', Function)}"
_WRITE_RUN = f"INSERT {_insert('runs', Run)} ON CONFLICT (id) DO UPDATE SET " + ", ".join(
    f"{name} = excluded.{name}" for name in Run.__struct_fields__[1:]
)


def write(
    connection: sqlite3.Connection,
    runs: Iterable[Run] = (),
    functions: Iterable[Function] = (),
    calls: Iterable[Call] = (),
) -> None:
    """Write records, within the caller's transaction."""
    texts: dict[tuple[str, str], str] = {}
    connection.executemany(_WRITE_RUN, [_row(run, run.id, texts) for run in runs])
    connection.executemany(_WRITE_FUNCTION, map(msgspec.structs.astuple, functions))
    connection.executemany(_WRITE_CALL, (_row(call, call.run, texts) for call in calls))
    for (run, text_id), text in texts.items():
        connection.execute("INSERT OR IGNORE INTO texts VALUES (?, ?)", (text_id, text))
        connection.execute("INSERT OR IGNORE INTO run_texts VALUES (?, ?)", (run, text_id))


def read(connection: sqlite3.Connection, kind: type[Record], row: Iterable[Any]) -> Record:
    """Return the record in a row of `columns(kind)`, with its long strings put back."""
    return kind(
        **{
            name: read_value(connection, cell) if name in _JSON_COLUMNS else cell
            for name, cell in zip(kind.__struct_fields__, row, strict=True)
        }
    )


def read_value(connection: sqlite3.Connection, cell: str | None) -> Plain:
    """Return the value in a JSON column, with its long strings put back."""

    def restore(value: dict[str, Plain]) -> Plain:
        if value.get(MARK) != "text":
            return value
        query = "SELECT text FROM texts WHERE id = ?"
        return connection.execute(query, (value["id"],)).fetchone()[0]

    if cell is None:
        return None
    return loads(cell, object_hook=restore) if MARK in cell else loads(cell)


def _row(record: Run | Call, run: str, texts: dict[tuple[str, str], str]) -> list[Any]:
    row = list(msgspec.structs.astuple(record))
    for index, name in enumerate(record.__struct_fields__):
        if name in _JSON_COLUMNS and row[index] is not None:
            cell = dumps(row[index])
            row[index] = cell if len(cell) < LONG_TEXT else dumps(_share(row[index], run, texts))
    return row


def _share(value: Plain, run: str, texts: dict[tuple[str, str], str]) -> Plain:
    if isinstance(value, dict):
        return {key: _share(item, run, texts) for key, item in value.items()}
    if isinstance(value, list):
        return [_share(item, run, texts) for item in value]
    if isinstance(value, str) and len(value) >= LONG_TEXT:
        with contextlib.suppress(UnicodeEncodeError):  # Only JSON can hold a lone surrogate.
            text_id = hashlib.blake2b(value.encode(), digest_size=16).hexdigest()
            texts[run, text_id] = value
            return {MARK: "text", "id": text_id, "length": len(value), "start": value[:TEXT_START]}
    return value
