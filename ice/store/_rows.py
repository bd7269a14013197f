"""Records to rows and back. Secrets are removed here, on the way in."""

import functools
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

import msgspec

from ice._values import Plain, Secrets, dumps, loads, scrub
from ice.store._database import insert, upsert
from ice.store._records import Call, Function, Run
from ice.store._texts import Texts, ValueReader

JSON_COLUMNS = {"args", "result", "error", "fields", "interpolations", "settings", "fork"}
JSON_COLUMNS |= {"details"}

Record = TypeVar("Record", Run, Call)


def columns(kind: type[msgspec.Struct]) -> str:
    """Return the columns of a record's table, in the order that `read` expects."""
    return ", ".join(kind.__struct_fields__)


# Replacing a call gives it a new `seq`.
_WRITE_CALLS = f"REPLACE INTO calls ({columns(Call)})"
# Most calls have only their first ten columns, and binding the other NULLs is slow.
_SHORT = 10
_WRITE_SHORT_CALLS = f"REPLACE INTO calls ({', '.join(Call.__struct_fields__[:_SHORT])})"

_TEXT_COLUMNS = {"model", "folder", "recipe", "conversation"}
# The columns of each record that may hold a secret, with their places.
_CLEANED = {
    kind: [
        each
        for each in enumerate(kind.__struct_fields__)
        if each[1] in JSON_COLUMNS | _TEXT_COLUMNS
    ]
    for kind in (Run, Call)
}


def write(
    connection: sqlite3.Connection,
    runs: Sequence[Run] = (),
    functions: Sequence[Function] = (),
    calls: Sequence[Call] = (),
    secrets: Mapping[str, Secrets] = {},
) -> None:
    """Write records, in a job of the `Writer`, which has just looked for keys.

    `secrets` has, by run, the keys that its earlier records named.
    """
    ids = {run.id for run in runs} | {call.run for call in calls}
    secrets = {id: secrets.get(id) or Secrets() for id in ids}
    short = not [c for c in calls if c.kind or c.error or c.fields or c.interpolations or c.served]
    for _ in range(2):
        known = [each.keys for each in secrets.values()]
        texts = Texts()
        run_rows = [_row(run, run.id, texts, secrets[run.id]) for run in runs]
        if short:
            call_rows = _short_rows(calls, texts, secrets)
        else:
            call_rows = [_row(call, call.run, texts, secrets[call.run]) for call in calls]
        # A key found under its name may also lie in a row that was already made.
        if known == [each.keys for each in secrets.values()]:
            break
    upsert(connection, "runs", Run.__struct_fields__, run_rows)
    insert(
        connection,
        "INSERT OR IGNORE INTO functions",
        [_function_row(each, Secrets().keys) for each in functions],
    )
    insert(connection, _WRITE_SHORT_CALLS if short else _WRITE_CALLS, call_rows)
    texts.write(connection)


def write_totals(connection: sqlite3.Connection, runs: Iterable[Run]) -> None:
    """Bring the totals of open runs up to date."""
    connection.executemany(
        "UPDATE runs SET calls = ?, input_tokens = ?, output_tokens = ?, cost = ? WHERE id = ?",
        [(run.calls, run.input_tokens, run.output_tokens, run.cost, run.id) for run in runs],
    )


def read(read_value: ValueReader, kind: type[Record], row: Iterable[Any]) -> Record:
    """Return the record in a row of `columns(kind)`, with its long strings put back."""
    return kind(
        **{
            name: read_value(cell) if name in JSON_COLUMNS else cell
            for name, cell in zip(kind.__struct_fields__, row, strict=True)
        }
    )


def _short_rows(
    calls: Sequence[Call], texts: Texts, secrets: Mapping[str, Secrets]
) -> list[Sequence[Any]]:
    cell = texts.cell
    return [
        (
            call.run,
            call.id,
            call.parent,
            call.function,
            call.name,
            cell(secrets[call.run].clean_once(call.args), call.run),
            call.started,
            call.status,
            call.ended,
            None
            if call.result is None
            else cell(secrets[call.run].clean_once(call.result), call.run),
        )
        for call in calls
    ]


def _row(record: Run | Call, run: str, texts: Texts, secrets: Secrets) -> Sequence[Any]:
    row = list(msgspec.structs.astuple(record))
    for index, name in _CLEANED[type(record)]:
        if row[index] is None:
            continue
        if name == "settings":
            row[index] = texts.cell(_clean_settings(dumps(row[index]), secrets.keys), run)
        elif name in JSON_COLUMNS:
            row[index] = texts.cell(secrets.clean_once(row[index]), run)
        else:
            row[index] = _storable(secrets.clean_once(row[index]))
    return row


@functools.lru_cache(maxsize=1)
def _clean_settings(text: str, keys: tuple[str, ...]) -> Plain:
    """Runs in a row have the same settings. Another key makes for another entry."""
    return Secrets(keys).clean(loads(text))


@functools.lru_cache(maxsize=256)
def _function_row(function: Function, keys: tuple[str, ...]) -> Sequence[Any]:
    """Each run stores its functions again, in case they were pruned. Their rows seldom change."""
    return [
        _storable(scrub(cell)) if isinstance(cell, str) else cell
        for cell in msgspec.structs.astuple(function)
    ]


def _storable(text: str) -> str:
    # A file name that is not UTF-8 reaches Python with lone surrogates, which SQLite refuses.
    return text.encode(errors="backslashreplace").decode()
