"""Outcomes of effects, by key. They live in a file of their own, which is safe to delete."""

import asyncio
import contextlib
import functools
import logging
import math
import os
import sqlite3
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ice._values import Plain, dumps, loads, redact
from ice.errors import StoreError
from ice.store._database import compact, connect, explained, is_busy, use_wal
from ice.store._kept import KeptConnection
from ice.store._writer import Writer

logger = logging.getLogger("ice")

CACHE = "cache.db"
LOCK_SECONDS = 2
MAX_OPEN = 8
"""How many folders' caches stay open."""

_FOR_EVER = 1e10
"""Finite, so that an entry's expiry also tells when it was made."""


@functools.cache
def _thread(process: int) -> ThreadPoolExecutor:
    # One for each process id, because a forked child has none of its parent's threads.
    return ThreadPoolExecutor(1, "ice-cache")


class Cache:
    """A cache that fails is a cache that misses: it warns once, and never fails an effect."""

    def __init__(self, folder: Path) -> None:
        self._database = KeptConnection(folder / CACHE, lambda: _open(folder / CACHE))
        self._warned = False
        weakref.finalize(self, self._database.close)

    @staticmethod
    def of(folder: Path) -> "Cache":
        """Return the cache in `folder`."""
        return _cache(folder, os.getpid())

    async def get(self, key: str) -> Plain:
        """Return the outcome under `key`, or None if there is none or it has expired."""
        query = "SELECT outcome FROM cache WHERE key = ? AND expires > ?"
        outcome = await self._execute(query, key, time.time())
        return None if outcome is None else loads(outcome)

    async def put(self, key: str, outcome: Plain, seconds: float = math.inf) -> None:
        """Keep `outcome` for so many seconds, unless it holds a secret."""
        if redact(outcome) is not outcome:  # A redacted copy must not be served as the real one.
            return
        query = "REPLACE INTO cache VALUES (?, ?, ?)"
        await self._execute(query, key, dumps(outcome), time.time() + min(seconds, _FOR_EVER))

    async def _execute(self, query: str, *values: object) -> str | None:
        def execute() -> str | None:
            try:
                with self._database.use() as connection:
                    rows = connection.execute(query, values).fetchall()
            except StoreError as error:
                if is_busy(error.__cause__) or self._warned:
                    return None
                self._warned = True
                # One full disk, one warning.
                if not Writer.of(self._database.path.parent).warned:
                    logger.warning("Results are not being cached. %s", error)
                return None
            return rows[0][0] if rows else None

        return await asyncio.wrap_future(_thread(os.getpid()).submit(execute))


@functools.lru_cache(MAX_OPEN)
def _cache(folder: Path, process: int) -> Cache:
    return Cache(folder)


def _open(path: Path) -> sqlite3.Connection:
    connection = connect(path, LOCK_SECONDS)
    try:
        use_wal(connection)
        connection.execute(
            "CREATE TABLE IF NOT EXISTS cache"
            " (key TEXT PRIMARY KEY, outcome TEXT NOT NULL, expires REAL NOT NULL)"
        )
    except BaseException:
        connection.close()
        raise
    return connection


def prune_cache(folder: Path, made_before: float, dry_run: bool) -> int:
    """Delete the entries that have expired or were made before this time, and count them."""
    path = folder / CACHE
    if not path.exists():
        return 0
    stale = "FROM cache WHERE expires < ?1 OR expires BETWEEN ?2 AND ?3"
    times = (time.time(), _FOR_EVER, _FOR_EVER + made_before)
    with explained(path), contextlib.closing(connect(path)) as connection:
        if dry_run:
            return int(connection.execute(f"SELECT count(*) {stale}", times).fetchone()[0])
        deleted = connection.execute(f"DELETE {stale}", times).rowcount
        compact(connection)
        return deleted
