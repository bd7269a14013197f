"""A connection that is kept between uses, but not across a fork or the loss of its file."""

import contextlib
import os
import sqlite3
import threading
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from ice.store._database import explained
from ice.store._forking import FORK_SECONDS

_all: "weakref.WeakSet[KeptConnection]" = weakref.WeakSet()
_paused: defaultdict[int, list["KeptConnection"]] = defaultdict(list)  # By the forking thread.


class KeptConnection:
    def __init__(self, path: Path, connect: Callable[[], sqlite3.Connection]) -> None:
        self.path = path
        self._connect = connect
        self._connection: sqlite3.Connection | None = None
        self.file: int | None = None
        """Which file it last opened."""
        self._lock = threading.RLock()
        _all.add(self)

    @contextlib.contextmanager
    def use(self) -> Iterator[sqlite3.Connection]:
        """Lend the connection to one thread. Faults become `StoreError`s."""
        with self._lock, explained(self.path):
            # What is written to a file that was deleted or moved aside is never seen again.
            if self._connection is None or self.file != _identity(self.path):
                self.close()
                self._connection = self._connect()
                self.file = _identity(self.path)
            yield self._connection

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
                self._connection = None


def _identity(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except FileNotFoundError:
        return None


def _pause_all() -> None:
    # A child that inherited a write in progress would wait for its end for ever.
    for kept in list(_all):
        if kept._lock.acquire(timeout=FORK_SECONDS):
            _paused[threading.get_ident()].append(kept)
            kept.close()


def _resume_all() -> None:
    for kept in _paused.pop(threading.get_ident(), ()):
        kept._lock.release()


def _forget_all() -> None:
    _resume_all()
    _paused.clear()
    _all.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_pause_all, after_in_parent=_resume_all, after_in_child=_forget_all)
