"""Make SQLite safe in a child of `os.fork`.

A child inherits SQLite's belief that it holds its parent's file locks, but not the locks. Its own
connections then take none, so the last other process to close the file deletes the log from under
it. An inherited connection cannot be closed safely, as it may be in use. So the child takes those
locks for real, while the parent waits: https://sqlite.org/walformat.html describes them.
"""

import contextlib
import os
import select
import sqlite3
import threading
import weakref
from pathlib import Path
from typing import Any

FORK_SECONDS = 5

_LOCKS = {"": (510, 0x40000002), "-shm": (1, 128)}
"""The length and start of the bytes that an open connection locks, by the ending of the file."""

_open: "weakref.WeakSet[Connection]" = weakref.WeakSet()
_forking = threading.RLock()
_inherited: list["Connection"] = []
_pipe: list[int] = []


class Connection(sqlite3.Connection):
    """A connection that may be open when the process forks."""

    def __init__(self, path: Path, *args: Any, **options: Any) -> None:
        with _forking:
            super().__init__(path, *args, **options)
            self.path = os.path.realpath(path)
            _open.add(self)

    def close(self) -> None:
        with _forking:
            _open.discard(self)
            super().close()


def _before() -> None:
    _forking.acquire()
    _inherited.extend(_open)
    if _open:
        _pipe.extend(os.pipe())


def _in_parent() -> None:
    if _pipe:
        os.close(_pipe.pop())
        waiting = select.poll()
        waiting.register(_pipe[0])
        waiting.poll(FORK_SECONDS * 1000)
        os.close(_pipe.pop())
    _inherited.clear()
    _forking.release()


def _in_child() -> None:
    import fcntl

    for path in {connection.path for connection in _inherited}:
        for ending, place in _LOCKS.items():
            with contextlib.suppress(OSError):
                # Never closed, because closing any descriptor of a file drops all its locks.
                fcntl.lockf(os.open(path + ending, os.O_RDONLY), fcntl.LOCK_SH, *place)
    while _pipe:
        os.close(_pipe.pop())
    _forking.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_parent=_in_parent, after_in_child=_in_child)
