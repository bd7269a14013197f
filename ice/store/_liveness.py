"""Tell whether the process that wrote a row is still there.

It holds a lock on an empty file in the store's folder. The system drops the lock however the
process ends, so neither a reused process id nor a moved or copied store can mislead.
"""

import contextlib
import os
import sqlite3
import time
from pathlib import Path
from typing import cast

from ice.store._database import is_busy
from ice.store._records import Status

FOLDER = "processes"


class Presence:
    """This process's lock. SQLite takes it, since SQLite knows how on every system."""

    def __init__(self, folder: Path) -> None:
        self.name = f"{os.getpid()}-{os.urandom(6).hex()}"
        self._path = folder / FOLDER / self.name
        self._lock: sqlite3.Connection | None = None

    def hold(self) -> None:
        if self._lock and self._path.exists():
            return
        self.release()
        self._path.parent.mkdir(exist_ok=True)
        sweep(self._path.parent.parent)
        self._lock = sqlite3.connect(self._path, isolation_level=None, check_same_thread=False)
        self._lock.execute("PRAGMA journal_mode = OFF")
        self._lock.execute("BEGIN EXCLUSIVE")

    def release(self) -> None:
        if self._lock:
            self._lock.close()
            self._lock = None
            with contextlib.suppress(OSError):
                self._path.unlink()


def is_alive(folder: Path, process: str | None) -> bool:
    """Return whether the process of this name holds its lock in the store's folder."""
    if not process or not process.replace("-", "").isalnum():
        return False
    uri = (folder / FOLDER / process).absolute().as_uri() + "?mode=ro"
    try:
        with contextlib.closing(sqlite3.connect(uri, timeout=0, uri=True)) as probe:
            probe.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        return is_busy(error)
    return False


def status_now(folder: Path, status: str, process: str | None) -> Status:
    """Return a stored status as it stands now: `running` is `died` if its process is gone."""
    return "died" if status == "running" and not is_alive(folder, process) else cast(Status, status)


def sweep(folder: Path) -> None:
    """Remove the files of processes that were killed, or left without exit handlers."""
    for path in (folder / FOLDER).glob("*"):
        with contextlib.suppress(OSError):
            # A new file may be about to be locked.
            if path.stat().st_mtime < time.time() - 60 and not is_alive(folder, path.name):
                path.unlink()
