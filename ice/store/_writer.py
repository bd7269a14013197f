"""Store calls from a thread while the run goes on, so that the event loop never waits."""

import atexit
import logging
import os
import sqlite3
import threading
from collections import defaultdict, deque
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import msgspec

from ice.errors import StoreError
from ice.store import _rows
from ice.store._database import DATABASE, explained, is_busy, open_store, transaction
from ice.store._liveness import Presence
from ice.store._records import Call, Function, Run

BATCH_SECONDS = 0.05
IDLE_BATCHES = 10
FORK_SECONDS = 5
MAX_BACKLOG = 4_000_000
"""Bytes that may wait for the disk before the program has to."""

T = TypeVar("T")
Job: TypeAlias = Callable[[sqlite3.Connection], object]

logger = logging.getLogger("ice")

_writers: dict[Path, "Writer"] = {}
_paused: defaultdict[int, list["Writer"]] = defaultdict(list)  # By the thread that is forking.
_inherited: list["Writer"] = []


class Writer:
    """The one writer of a store in this process. Its thread runs only while there is work.

    The tracer appends to `functions`, `started` and `ended` directly, and adds their size to
    `backlog`: that is the hot path.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.functions: deque[Function] = deque()
        self.started: deque[Call] = deque()
        self.ended: deque[Call] = deque()
        self.backlog = 0
        self.warned = False
        self._jobs: deque[tuple[Job, Future[Any]]] = deque()
        self._open_runs: dict[str, Run] = {}
        self._open_calls = 0
        self._presence = Presence(folder)
        self._stay_present = False
        # Reentrant, because the garbage collector can end a traced generator at any moment.
        self._lock = threading.RLock()
        self._wake = threading.Event()
        self._drained = threading.Event()
        self._thread: threading.Thread | None = None
        self._connection: sqlite3.Connection | None = None
        self._connected = threading.RLock()
        self._exiting = False

    @staticmethod
    def of(folder: Path) -> "Writer":
        """Return the writer of the store in `folder`."""
        return _writers.get(folder) or _writers.setdefault(folder, Writer(folder))

    @property
    def process(self) -> str:
        """What a job stores in a `process` column, for `Store.status` to judge."""
        self._stay_present = True
        return self._presence.name

    def begin(self, run: Run) -> Future[Any]:
        """Store a run, and keep its totals current until `end`."""
        run.process = self._presence.name
        self._open_runs[run.id] = run
        row = msgspec.structs.replace(run)
        return self.submit(lambda connection: _rows.write(connection, runs=[row]))

    def end(self, run: Run, also: Job | None = None) -> Future[Any]:
        """Store the end of a run after its calls, in one transaction with `also`."""

        def job(connection: sqlite3.Connection) -> None:
            _rows.write(connection, runs=[run])
            if also:
                also(connection)

        future = self.submit(job)
        self._open_runs.pop(run.id, None)
        return future

    def submit(self, job: Job) -> Future[Any]:
        """Run `job` in a transaction of its own, after everything queued so far.

        The future is set once that is committed. If the job raises, only its own writes are lost.
        """
        future: Future[Any] = Future()
        future.set_running_or_notify_cancel()  # A waiter that gives up must not cancel the write.
        self._jobs.append((job, future))
        self._start()
        self._wake.set()
        return future

    def reopen(self, run: Run) -> None:
        """Store the calls and totals of a task that outlived its run."""
        self.submit(lambda connection: _rows.write_totals(connection, [run]))

    def catch_up(self) -> None:
        """Wait until the backlog is taken: a slow disk slows the program, and loses nothing."""
        if threading.current_thread() is self._thread:
            return
        while self.backlog > MAX_BACKLOG and not self._exiting:
            self._drained.clear()
            self._start()
            self._wake.set()
            self._drained.wait(BATCH_SECONDS)

    def _start(self) -> None:
        with self._lock:
            if self._thread is None and not self._exiting:
                self._thread = threading.Thread(target=self._work, name="ice-writer", daemon=True)
                self._thread.start()

    def _work(self) -> None:
        idle = 0
        while True:
            self._wake.wait(BATCH_SECONDS)
            self._wake.clear()
            exiting = self._exiting
            idle = 0 if self._write_batch() or self._open_runs else idle + 1
            if idle >= IDLE_BATCHES or exiting:
                self._disconnect()  # That folds the log back into the one file.
                if not (self._stay_present or self._open_calls):
                    self._presence.release()
                with self._lock:
                    if not self._jobs:
                        self._thread = None
                        return

    def _write_batch(self) -> bool:
        self.backlog = 0
        # Drained in this order so that whatever a job or a call refers to is in the batch too.
        jobs, ended, started = _drain(self._jobs), _drain(self.ended), _drain(self.started)
        self._drained.set()
        if ended or started:
            self._write_calls(started, ended)
        for job, future in jobs:
            try:
                future.set_result(self._commit(job))
            except Exception as error:
                if isinstance(error, StoreError) and not error.fatal:
                    self._warn(error)
                future.set_exception(error)
        return bool(jobs or ended or started)

    def _write_calls(self, started: list[Call], ended: list[Call]) -> None:
        self._open_calls += len(started) - len(ended)
        functions = list(set(_drain(self.functions)))
        finished = set(map(id, ended))
        calls = [_as_started(call) for call in started if id(call) not in finished] + ended
        runs = list(filter(None, map(self._open_runs.get, {call.run for call in calls})))

        def job(connection: sqlite3.Connection) -> None:
            _rows.write(connection, functions=functions, calls=calls)
            _rows.write_totals(connection, runs)

        try:
            self._commit(job)
        except Exception as error:
            self.functions.extend(functions)  # Later calls may find room, and need them.
            self._warn(error)

    def _commit(self, job: Job) -> object:
        path = self.folder / DATABASE
        with self._connected, explained(path):
            connection = self._connection = self._connection or open_store(self.folder)
            self._presence.hold()
            while True:
                try:
                    with transaction(connection):
                        return job(connection)
                except sqlite3.OperationalError as error:
                    if not is_busy(error) or self._exiting:
                        raise
                    logger.warning("Still waiting for another program to unlock %s.", path)

    def _disconnect(self) -> None:
        with self._connected:
            if self._connection:
                self._connection.close()
                self._connection = None

    def _warn(self, error: Exception) -> None:
        if not self.warned:
            self.warned = True
            logger.warning("Calls are not being stored. %s", error)

    def _finish(self) -> None:
        self._exiting = True
        self._wake.set()
        if thread := self._thread:
            thread.join()
        self._presence.release()


@atexit.register
def _finish_all() -> None:
    for writer in list(_writers.values()):
        writer._finish()


def _pause_all() -> None:
    # SQLite's locking goes wrong in a child that inherits a connection to a file that it uses.
    for writer in list(_writers.values()):
        if writer._connected.acquire(timeout=FORK_SECONDS):
            _paused[threading.get_ident()].append(writer)
            writer._disconnect()


def _resume_all() -> None:
    for writer in _paused.pop(threading.get_ident(), ()):
        writer._connected.release()


def _disown_all() -> None:
    # A forked child has none of the threads, and must not release its parent's presence.
    _paused.clear()
    _inherited.extend(_writers.values())
    _writers.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_pause_all, after_in_parent=_resume_all, after_in_child=_disown_all)


def _drain(queue: deque[T]) -> list[T]:
    return [queue.popleft() for _ in range(len(queue))]


def _as_started(call: Call) -> Call:
    # It may be ending on another thread right now; its end is then in the next batch.
    return msgspec.structs.replace(call, status="running", ended=None, result=None, error=None)
