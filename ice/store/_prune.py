"""Delete old runs, and give their space back."""

import contextlib
import json
import logging
import math
import sqlite3
import time
from collections.abc import Callable
from pathlib import Path

import msgspec

from ice.errors import StoreError, UsageError
from ice.store._cache import CACHE, prune_cache
from ice.store._database import DATABASE, compact, explained, transaction
from ice.store._liveness import status_now, sweep
from ice.store._reader import Store
from ice.store._texts import used_texts

logger = logging.getLogger("ice")

_UNITS = """
    SELECT id, 1, status, process, coalesce(ended, started) AS time FROM evaluations
    UNION ALL
    SELECT id, 0, status, process, coalesce(ended, started) FROM runs
    WHERE id NOT IN (SELECT run FROM evaluation_runs)
    ORDER BY time DESC
"""
_CHOSEN = "IN (SELECT value FROM json_each(:{}))"
_USED_TEXTS = used_texts("true")

# A table, its key, and the rows that go. Owners go first, so that nothing is ever seen in part.
_DELETIONS = (
    ("evaluations", "id", f"id {_CHOSEN.format('evaluations')}"),
    ("runs", "rowid", f"id {_CHOSEN.format('runs')}"),
    ("evaluation_rows", "rowid", "evaluation NOT IN (SELECT id FROM evaluations)"),
    ("calls", "seq", f"run {_CHOSEN.format('runs')}"),
    ("run_texts", "run, text", f"run {_CHOSEN.format('runs')}"),
    ("texts", "rowid", f"id NOT IN ({_USED_TEXTS})"),
    ("text_bases", "text", f"text NOT IN ({_USED_TEXTS})"),
    # A running process may have stored a function, and not yet its call.
    ("functions", "id", "NOT :busy AND id NOT IN (SELECT function FROM calls)"),
)


class Pruned(msgspec.Struct):
    """What was deleted, or in a dry run what would be."""

    runs: list[str] = []
    evaluations: list[str] = []
    cache_entries: int = 0
    freed_bytes: int = 0


def prune(
    store: Store,
    *,
    older_than: float | None = None,
    keep: int | None = None,
    dry_run: bool = False,
) -> Pruned:
    """Delete what ended more than `older_than` seconds ago, and is not among the newest `keep`.

    An evaluation and its runs count as one. Labels and whatever is running stay. Cache entries go
    when they have expired, or were made more than `older_than` seconds ago.
    """
    if older_than is None and keep is None:
        raise UsageError("Say what to prune: --older-than 30d, --keep 100, or both.")
    if (older_than or 0) < 0 or (keep or 0) < 0:
        raise UsageError("An age or a count to prune by cannot be negative.")
    cutoff = math.inf if older_than is None else time.time() - older_than
    before = _size(store.folder)
    pruned = Pruned()
    if connection := store.connection:
        with explained(store.folder / DATABASE):
            if dry_run:
                pruned = _choose(store, connection, cutoff, keep or 0)[0]
            else:
                pruned = _delete(connection, lambda: _choose(store, connection, cutoff, keep or 0))
                compact(connection)
                sweep(store.folder)
    try:
        made_before = -math.inf if older_than is None else cutoff
        pruned.cache_entries = prune_cache(store.folder, made_before, dry_run)
    except StoreError as error:
        logger.warning("The cache was not pruned. %s", error)
    pruned.freed_bytes = 0 if dry_run else max(0, before - _size(store.folder))
    return pruned


def _choose(
    store: Store, connection: sqlite3.Connection, cutoff: float, keep: int
) -> tuple[Pruned, bool]:
    """Return what is to go, and whether anything is running."""
    pruned, busy = Pruned(), False
    for index, unit in enumerate(connection.execute(_UNITS).fetchall()):
        name, is_evaluation, status, process, ended = unit
        if status_now(store.folder, status, process) == "running":
            busy = True
        elif index >= keep and ended < cutoff:
            (pruned.evaluations if is_evaluation else pruned.runs).append(name)
    query = "SELECT run FROM evaluation_runs WHERE evaluation IN (SELECT value FROM json_each(?))"
    pruned.runs += [run for (run,) in connection.execute(query, (json.dumps(pruned.evaluations),))]
    return pruned, busy


def _delete(connection: sqlite3.Connection, choose: Callable[[], tuple[Pruned, bool]]) -> Pruned:
    """Delete at one stroke or, if the disk has no room for the log of that, a little at a time."""
    try:
        with transaction(connection):
            pruned, busy = choose()
            for deletion in _DELETIONS:
                _delete_rows(connection, deletion, pruned, busy, limit=-1)
        return pruned
    except sqlite3.OperationalError as error:
        if not _is_full(error):
            raise
    connection.execute("PRAGMA secure_delete = FAST")  # Or every freed page is written again.
    with transaction(connection):
        pruned, _ = choose()
        _delete_rows(connection, _DELETIONS[0], pruned, busy=True, limit=-1)
    for deletion in _DELETIONS[1:]:
        limit = 1024
        while True:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            try:
                with transaction(connection):
                    if not _delete_rows(connection, deletion, pruned, busy=True, limit=limit):
                        break
            except sqlite3.OperationalError as error:
                if not (_is_full(error) and (limit := limit // 2)):
                    raise
    return pruned


def _delete_rows(
    connection: sqlite3.Connection,
    deletion: tuple[str, str, str],
    pruned: Pruned,
    busy: bool,
    limit: int,
) -> int:
    table, key, condition = deletion
    some = f"SELECT {key} FROM {table} WHERE {condition} LIMIT :limit"
    query = f"DELETE FROM {table} WHERE ({key}) IN ({some})"
    chosen = {"runs": json.dumps(pruned.runs), "evaluations": json.dumps(pruned.evaluations)}
    return connection.execute(query, {**chosen, "busy": busy, "limit": limit}).rowcount


def _is_full(error: sqlite3.Error) -> bool:
    return error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


def _size(folder: Path) -> int:
    size = 0
    for name in (DATABASE, f"{DATABASE}-wal", CACHE, f"{CACHE}-wal"):
        with contextlib.suppress(FileNotFoundError):
            size += (folder / name).stat().st_size
    return size
