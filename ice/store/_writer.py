"""Store calls from a thread while the run goes on, so that the event loop never waits."""

import atexit
import functools
import logging
import sqlite3
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import TypeAlias, TypeVar

import msgspec

from ice.errors import StoreError
from ice.store import _rows
from ice.store._database import DATABASE, explained, open_store, transaction
from ice.store._records import Call, Function, Run

BATCH_SECONDS = 0.05
IDLE_BATCHES = 10

T = TypeVar("T")
Job: TypeAlias = Callable[[sqlite3.Connection], object]

logger = logging.getLogger("ice")


class Writer:
    """The one writer of a store in this process. Its thread runs only while there is work.

    The tracer appends to `functions`, `started` and `ended` directly: that is the hot path.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.functions: deque[Function] = deque()
        self.started: deque[Call] = deque()
        self.ended: deque[Call] = deque()
        self._jobs: deque[tuple[Job, Future[None]]] = deque()
        self._open_runs: dict[str, Run] = {}
        self._lock = threading.Lock()
        self._wake = threading.Event()
        self._thread: threading.Thread | None = None
        self._connection: sqlite3.Connection | None = None
        self._exiting = False
        self._warned = False

    @staticmethod
    @functools.cache
    def of(folder: Path) -> "Writer":
        """Return the writer of the store in `folder`."""
        writer = Writer(folder)
        atexit.register(writer._finish)
        return writer

    def begin(self, run: Run) -> Future[None]:
        """Store a run, and keep its totals current until `end`."""
        self._open_runs[run.id] = run
        return self.submit(lambda connection: _rows.write(connection, runs=[run]))

    def end(self, run: Run, also: Job | None = None) -> Future[None]:
        """Store the end of a run, in one transaction with its last calls and with `also`."""

        def job(connection: sqlite3.Connection) -> None:
            _rows.write(connection, runs=[run])
            if also:
                also(connection)

        self._open_runs.pop(run.id, None)
        return self.submit(job)

    def submit(self, job: Job) -> Future[None]:
        """Run `job` after everything queued so far. The future is set once it is committed."""
        future: Future[None] = Future()
        future.set_running_or_notify_cancel()  # A waiter that gives up must not cancel the write.
        with self._lock:
            self._jobs.append((job, future))
            if self._thread is None:
                self._thread = threading.Thread(target=self._work, name="ice-writer", daemon=True)
                self._thread.start()
        self._wake.set()
        return future

    def _work(self) -> None:
        idle = 0
        while True:
            self._wake.wait(BATCH_SECONDS)
            self._wake.clear()
            idle = 0 if self._write_batch() or self._open_runs else idle + 1
            if idle >= IDLE_BATCHES or self._exiting:
                if self._connection:  # Closing folds the log back into the one file.
                    self._connection.close()
                    self._connection = None
                with self._lock:
                    if not self._jobs:
                        self._thread = None
                        return

    def _write_batch(self) -> bool:
        # Drained in this order so that whatever a job or a call refers to is in the batch too.
        jobs, ended, started = _drain(self._jobs), _drain(self.ended), _drain(self.started)
        functions = _drain(self.functions)
        if not (jobs or ended or started):
            return False
        finished = {id(call) for call in ended}
        calls = [_as_started(call) for call in started if id(call) not in finished] + ended
        runs = filter(None, map(self._open_runs.get, {call.run for call in calls}))
        failure: Exception | None = None
        try:
            connection = self._connection = self._connection or open_store(self.folder)
            with explained(self.folder / DATABASE), transaction(connection):
                _rows.write(connection, runs, functions, calls)
                for job, _ in jobs:
                    job(connection)
        except Exception as error:
            failure = error
            self._warn(error)
        for _, future in jobs:
            if failure:
                future.set_exception(failure)
            else:
                future.set_result(None)
        return True

    def _warn(self, error: Exception) -> None:
        if not (self._warned or (isinstance(error, StoreError) and error.fatal)):
            self._warned = True
            logger.warning("Calls are not being stored. %s", error)

    def _finish(self) -> None:
        self._exiting = True
        self._wake.set()
        if thread := self._thread:
            thread.join()


def _drain(queue: deque[T]) -> list[T]:
    return [queue.popleft() for _ in range(len(queue))]


def _as_started(call: Call) -> Call:
    # It may be ending on another thread right now; its end is then in the next batch.
    return msgspec.structs.replace(call, status="running", ended=None, result=None, error=None)
