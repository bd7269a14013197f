"""Delete old runs, and give their space back."""

import contextlib
import json
import logging
import math
import sqlite3
import time
from pathlib import Path

import msgspec

from ice.errors import StoreError, UsageError
from ice.store._cache import CACHE, prune_cache
from ice.store._database import DATABASE, compact, explained, transaction
from ice.store._liveness import status_now, sweep
from ice.store._reader import Store

logger = logging.getLogger("ice")

_UNITS = """
    SELECT id, 1, status, process, coalesce(ended, started) AS time FROM evaluations
    UNION ALL
    SELECT id, 0, status, process, coalesce(ended, started) FROM runs
    WHERE id NOT IN (SELECT run FROM evaluation_rows)
    ORDER BY time DESC
"""
_UNUSED_TEXTS = """
    WITH RECURSIVE used (id) AS (
        SELECT text FROM run_texts UNION SELECT base FROM text_bases JOIN used ON text = used.id
    )
    DELETE FROM texts WHERE id NOT IN used
"""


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

    An evaluation and its runs count as one. Whatever is still running stays. Cache entries go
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
            with contextlib.nullcontext() if dry_run else transaction(connection):
                busy = _choose(store, connection, cutoff, keep or 0, pruned)
                if not dry_run:
                    _delete(connection, pruned, busy)
            if not dry_run:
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
    store: Store, connection: sqlite3.Connection, cutoff: float, keep: int, pruned: Pruned
) -> bool:
    """Fill in `pruned`, and return whether anything is running."""
    busy = False
    for index, unit in enumerate(connection.execute(_UNITS).fetchall()):
        name, is_evaluation, status, process, ended = unit
        if status_now(store.folder, status, process) == "running":
            busy = True
        elif index >= keep and ended < cutoff:
            (pruned.evaluations if is_evaluation else pruned.runs).append(name)
    query = "SELECT run FROM evaluation_rows WHERE evaluation IN (SELECT value FROM json_each(?))"
    pruned.runs += [run for (run,) in connection.execute(query, (json.dumps(pruned.evaluations),))]
    return busy


def _delete(connection: sqlite3.Connection, pruned: Pruned, busy: bool) -> None:
    for table, column, names in (
        ("evaluation_rows", "evaluation", pruned.evaluations),
        ("evaluations", "id", pruned.evaluations),
        ("calls", "run", pruned.runs),
        ("run_texts", "run", pruned.runs),
        ("runs", "id", pruned.runs),
    ):
        query = f"DELETE FROM {table} WHERE {column} IN (SELECT value FROM json_each(?))"
        connection.execute(query, (json.dumps(names),))
    connection.execute(_UNUSED_TEXTS)
    connection.execute("DELETE FROM text_bases WHERE text NOT IN (SELECT id FROM texts)")
    if not busy:  # A running process may have stored a function, and not yet its call.
        connection.execute("DELETE FROM functions WHERE id NOT IN (SELECT function FROM calls)")


def _size(folder: Path) -> int:
    size = 0
    for name in (DATABASE, f"{DATABASE}-wal", CACHE, f"{CACHE}-wal"):
        with contextlib.suppress(FileNotFoundError):
            size += (folder / name).stat().st_size
    return size
