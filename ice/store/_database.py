"""Open a store's database, creating or upgrading it, and refusing what is not ours."""

import contextlib
import errno
import itertools
import logging
import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, cast

from ice.errors import StoreError
from ice.store._folder import keep_private, make_folder
from ice.store._forking import Connection

DATABASE = "ice.db"
APPLICATION_ID = int.from_bytes(b"ICEr")
LOCK_SECONDS = 60
MAX_ROWS = 512

_OPTIONS: dict[str, Any] = {"isolation_level": None, "check_same_thread": False}
_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)

# A folder of scripts for each format version. A released folder never changes: add the next.
_MIGRATIONS = Path(__file__).with_name("migrations")
VERSION = 2

logger = logging.getLogger("ice")


def open_store(folder: Path, timeout: float = LOCK_SECONDS) -> sqlite3.Connection:
    """Return a connection to the store in `folder`, in today's format."""
    path = folder / DATABASE
    with explained(path):
        connection = connect(path, timeout)
        try:
            outdated = _version(connection, path) < VERSION
            use_wal(connection)
            if outdated:
                _migrate(connection, path)
        except BaseException:
            connection.close()
            raise
    return connection


def read_store(folder: Path) -> sqlite3.Connection:
    """Like `open_store`, but a store that may not be written can be read too."""
    path = folder / DATABASE
    if os.access(folder, os.W_OK) and os.access(path, os.W_OK):
        return open_store(folder)
    with explained(path), contextlib.ExitStack() as stack:
        # Unless it is immutable, SQLite makes the files of its log, even to read.
        how = "mode=ro" if (folder / f"{DATABASE}-wal").exists() else "immutable=1"
        connection = sqlite3.connect(f"{path.absolute().as_uri()}?{how}", uri=True, **_OPTIONS)
        stack.callback(connection.close)
        if _version(connection, path) == VERSION:
            stack.pop_all()
            return cast(sqlite3.Connection, connection)
        temporary: sqlite3.Connection = sqlite3.connect("", **_OPTIONS)
        connection.backup(temporary)
        _migrate(temporary, path)
        temporary.execute("PRAGMA query_only = ON")
        return temporary


def connect(path: Path, timeout: float = LOCK_SECONDS) -> sqlite3.Connection:
    """Connect to a file in a store's folder, with transactions left to `transaction`."""
    is_new = not path.exists()
    make_folder(path.parent)
    connection = Connection(path, timeout=timeout, **_OPTIONS)
    if is_new:  # It is still empty, and the files of its log will take its permissions.
        keep_private(path.parent)
    return connection


def use_wal(connection: sqlite3.Connection) -> None:
    """Let readers and a writer work at once. A commit then survives a crash of the process."""
    # SQLite does not wait for the lock when two processes switch a new file at once.
    _when_unlocked(connection, "PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = NORMAL")


def compact(connection: sqlite3.Connection) -> None:
    """Give a database's free pages back to the system."""
    if connection.execute("PRAGMA freelist_count").fetchone()[0]:
        try:
            connection.execute("VACUUM")
        except sqlite3.OperationalError as error:  # It needs room for a copy of what is left.
            logger.warning("The file could not shrink (%s). New runs will reuse its space.", error)
    with _waiting(connection, 2000):  # A reader may stay for as long as it likes.
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _when_unlocked(connection: sqlite3.Connection, statement: str) -> None:
    """Wait out the connection's timeout in short steps, since Ctrl-C cannot interrupt SQLite."""
    with _waiting(connection, 100) as usual:
        deadline = time.monotonic() + usual / 1000
        while True:
            try:
                connection.execute(statement)
                return
            except sqlite3.OperationalError as error:
                if not is_busy(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)


@contextlib.contextmanager
def _waiting(connection: sqlite3.Connection, milliseconds: int) -> Iterator[int]:
    """Change how long a lock is waited for, and yield how long that usually is."""
    [(usual,)] = connection.execute("PRAGMA busy_timeout")
    connection.execute(f"PRAGMA busy_timeout = {milliseconds}")
    try:
        yield usual
    finally:
        connection.execute(f"PRAGMA busy_timeout = {usual}")


def is_busy(error: BaseException | None) -> bool:
    """Return whether another connection's lock caused this error."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY


def insert(
    connection: sqlite3.Connection, into: str, rows: Sequence[Sequence[Any]], conflict: str = ""
) -> None:
    """Insert rows in order, many to a statement.

    `executemany` gives up the GIL for every row, and a busy program keeps it for 5 ms each time.
    """
    done = 0
    while left := len(rows) - done:
        # Powers of two, so that few statements have to be prepared.
        count = min(MAX_ROWS, 1 << left.bit_length() - 1)
        slots = ",".join([f"({','.join('?' * len(rows[0]))})"] * count)
        cells = list(itertools.chain.from_iterable(rows[done : done + count]))
        connection.execute(f"{into} VALUES {slots} {conflict}", cells)
        done += count


def upsert(
    connection: sqlite3.Connection, table: str, names: Sequence[str], rows: Sequence[Sequence[Any]]
) -> None:
    """Write rows by their `id`, in place, since other rows refer to them."""
    changes = ", ".join(f"{name} = excluded.{name}" for name in names if name != "id")
    into = f"INSERT INTO {table} ({', '.join(names)})"
    insert(connection, into, rows, f"ON CONFLICT (id) DO UPDATE SET {changes}")


@contextlib.contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[None]:
    """Take the write lock, and commit all or nothing."""
    _when_unlocked(connection, "BEGIN IMMEDIATE")
    with connection:
        yield


@contextlib.contextmanager
def changing(folder: Path) -> Iterator[sqlite3.Connection]:
    """Open the store in `folder` for one transaction."""
    connection = open_store(folder)
    with contextlib.closing(connection), explained(folder / DATABASE), transaction(connection):
        yield connection


@contextlib.contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn a fault of the disk or of SQLite into a `StoreError` that names the cure."""
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        cause = getattr(error, "strerror", None) or error
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            message = f"{path} is damaged ({cause}). Move it aside, or choose another --traces."
            raise StoreError(message) from error
        if is_busy(error):
            message = f"Another program has locked {path}. Let it finish, then try again."
            raise StoreError(message) from error
        denied = code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY) or (
            isinstance(error, OSError) and error.errno not in _DISK_FAULTS
        )
        cure = "Choose" if denied else "Make room, as with `ice prune`, or choose"
        raise StoreError(
            f"Cannot write {path}: {cause}. {cure} another folder with --traces or ICE_TRACES.",
            fatal=denied,
        ) from error


def _version(connection: sqlite3.Connection, path: Path) -> int:
    application, version, tables = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if version > VERSION:
        raise StoreError(
            f"{path} is from a newer release (format {version}; this one reads up to {VERSION})."
            " Upgrade ICE Recipes, or choose another folder with --traces.",
            fatal=True,
        )
    if tables and application != APPLICATION_ID:
        raise StoreError(
            f"{path} belongs to another program. Choose another folder with --traces.", fatal=True
        )
    return int(version)


def _migrate(connection: sqlite3.Connection, path: Path) -> None:
    with transaction(connection):
        # Asked again under the lock, because another process may have got here first.
        upgrade(connection, _version(connection, path))
        connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        connection.execute(f"PRAGMA user_version = {VERSION}")


def upgrade(connection: sqlite3.Connection, start: int, end: int = VERSION) -> None:
    """Bring tables and their rows from one format to a later one."""
    for version in range(start + 1, end + 1):
        for script in sorted((_MIGRATIONS / str(version)).glob("*.sql")):
            for statement in _statements(script.read_text(encoding="utf-8")):
                connection.execute(statement)


def _statements(script: str) -> Iterator[str]:
    # `executescript` would commit first, and so give up the lock.
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
