"""Store calls from a thread while the run goes on, so that the program need not wait for it."""

import asyncio
import atexit
import contextlib
import itertools
import logging
import os
import sqlite3
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from ice._values import known_keys
from ice.errors import StoreError
from ice.store import _rows
from ice.store._database import DATABASE, is_busy, open_store, transaction
from ice.store._kept import KeptConnection
from ice.store._liveness import Presence
from ice.store._open_runs import OpenRun, RunJob, Write
from ice.store._records import Call, Function

BATCH_SECONDS = 0.05
GATHER_SECONDS = 0.003
"""While runs end in crowds, how long a commit waits for more of them."""
IDLE_BATCHES = 10
RETRY_SECONDS = 0.2
PATIENCE_SECONDS = 2
"""How long another program's lock may hold up a cancelled task, or the exit."""
NOTICE_SECONDS = 5
MAX_BACKLOG = 4_000_000
"""Bytes that may wait for the disk before the program has to."""

T = TypeVar("T")

logger = logging.getLogger("ice")

_writers: "weakref.WeakValueDictionary[Path, Writer]" = weakref.WeakValueDictionary()
_present: set["Writer"] = set()
"""Writers that hold their lock. Others are freed once their thread and their runs have ended."""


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
        self._jobs: deque[tuple[Write, Future[Any]]] = deque()
        self._open_runs: set[str] = set()
        self._runs: weakref.WeakValueDictionary[str, OpenRun] = weakref.WeakValueDictionary()
        self._open_calls = 0
        self._crowded = False
        self._unwritten: list[Call] = []
        self._unwritten_bytes = 0
        self._presence = Presence(folder)
        self._evaluating = False
        # Reentrant, because the garbage collector can end a traced generator at any moment.
        self._lock = threading.RLock()
        self._wake = threading.Event()
        self._drained = threading.Event()
        self._thread: threading.Thread | None = None
        self._database = KeptConnection(
            folder / DATABASE, lambda: open_store(folder, RETRY_SECONDS)
        )
        self._locked_since: float | None = None
        self._impatient: set[Future[Any]] = set()
        self._exiting = False

    @staticmethod
    def of(folder: Path) -> "Writer":
        """Return the writer of the store in `folder`."""
        return _writers.get(folder) or _writers.setdefault(folder, Writer(folder))

    @property
    def process(self) -> str:
        """What an evaluation stores as its `process`, so that it reads `running`."""
        self._evaluating = True
        return self._presence.name

    def begin(self, owner: OpenRun, *, hurry: bool = True) -> Future[Any]:
        """Store a run, and keep its totals current until `end`."""
        run = owner.run
        run.process = self._presence.name
        self._open_runs.add(run.id)
        self._runs[run.id] = owner
        job = RunJob(owner, self._database, begun=msgspec.structs.replace(run))
        return self.submit(job, hurry=hurry)

    def end(self, owner: OpenRun, also: Write | None = None) -> Future[Any]:
        """Store the end of a run after its calls, in one transaction with `also`.

        `also` is run again if a transaction that it shares with other runs fails. If calls were
        lost, it is not run at all, and the run is stored as an error.
        """
        future = self.submit(RunJob(owner, self._database, also=also))
        self._open_runs.discard(owner.run.id)
        return future

    def submit(self, job: Write, *, hurry: bool = True) -> Future[Any]:
        """Run `job` in a transaction of its own, after everything queued so far.

        The future is set once that is committed. If the job raises, only its own writes are lost.
        A task that is being cancelled does not wait out another program's lock: its future raises
        `CancelledError`, and the job stays queued.
        """
        future: Future[Any] = Future()
        future.set_running_or_notify_cancel()  # A waiter that gives up must not cancel the write.
        if _is_cancelling():
            self._impatient.add(future)
        self._jobs.append((job, future))
        self._start()
        if hurry:
            self._wake.set()
        return future

    def reopen(self, owner: OpenRun) -> None:
        """Store the calls and totals of a task that outlived its run."""
        self.submit(lambda connection: _rows.write_totals(connection, [owner.run]))

    async def make_room(self) -> None:
        """Wait while the backlog is large, so that `catch_up` need not stop the event loop."""
        while self.backlog > MAX_BACKLOG // 2 and not self._exiting:
            self._start()
            self._wake.set()
            await asyncio.sleep(0.005)

    def catch_up(self) -> None:
        """Wait until the backlog is taken: a slow disk slows the program, and loses nothing."""
        if threading.current_thread() is self._thread:
            return
        while self.backlog > MAX_BACKLOG and not self._exiting:
            if self._locked_for() > PATIENCE_SECONDS and _is_cancelling():
                return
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
            if self._crowded:
                time.sleep(GATHER_SECONDS)
            self._wake.clear()
            exiting = self._exiting
            idle = 0 if self._write_batch() or self._open_runs else idle + 1
            if idle >= IDLE_BATCHES or exiting:
                if not (self._open_calls or self._is_evaluating()):
                    self._presence.release()
                    _present.discard(self)
                self._database.close()  # That folds the log back into the one file.
                with self._lock:
                    if not self._jobs:
                        self._thread = None
                        return

    def _is_evaluating(self) -> bool:
        if not (self._evaluating and self._database.path.exists()):
            return False
        query = "SELECT 1 FROM evaluations WHERE process = ? AND status = 'running'"
        with contextlib.suppress(StoreError), self._database.use() as connection:
            return bool(connection.execute(query, (self._presence.name,)).fetchall())
        return True

    def _write_batch(self) -> bool:
        size, self.backlog = self.backlog, 0
        # Drained in this order so that whatever a job or a call refers to is in the batch too.
        jobs, ended, started = _drain(self._jobs), _drain(self.ended), _drain(self.started)
        self._drained.set()
        self._crowded = sum(type(job) is RunJob and not job.begun for job, _ in jobs) > 1
        if not (jobs or ended or started):
            return False
        known_keys()
        if ended or started or self._unwritten:
            self._write_calls(started, ended, size)
        # A commit costs more than a run's row, so those share one. Any other job is a group of one.
        for _, group in itertools.groupby(jobs, lambda job: type(job[0]) is RunJob or job[1]):
            self._write_jobs(list(group))
        if self._unwritten:
            over = {job.owner.run.id for job, _ in jobs if type(job) is RunJob and not job.begun}
            self._unwritten = [call for call in self._unwritten if call.run not in over]
        return True

    def _write_jobs(self, jobs: list[tuple[Write, Future[Any]]]) -> None:
        try:
            results = self._commit(lambda connection: [job(connection) for job, _ in jobs])
        except Exception as error:
            if len(jobs) > 1:  # Only the one at fault is to fail.
                for job in jobs:
                    self._write_jobs([job])
                return
            if isinstance(error, StoreError) and not error.fatal:
                self._warn(error)
            if not (future := jobs[0][1]).done():
                future.set_exception(error)
        else:
            for (_, future), result in zip(jobs, results, strict=True):
                if not future.done():
                    future.set_result(result)
        self._impatient.difference_update(future for _, future in jobs)

    def _write_calls(self, started: list[Call], ended: list[Call], size: int) -> None:
        """Calls that find no room are tried again with the next batch, if they are not too many."""
        self._open_calls += len(started) - len(ended)
        functions = list(set(_drain(self.functions)))
        finished = set(map(id, ended))
        calls = [_as_started(call) for call in started if id(call) not in finished] + ended
        if self._unwritten:
            calls, size = self._unwritten + calls, self._unwritten_bytes + size
            self._unwritten = []
        owners = list(filter(None, map(self._runs.get, {call.run for call in calls})))

        def job(connection: sqlite3.Connection) -> None:
            secrets = {owner.run.id: owner.secrets for owner in owners}
            _rows.write(connection, functions=functions, calls=calls, secrets=secrets)
            _rows.write_totals(connection, [owner.run for owner in owners])

        try:
            self._commit(job)
        except Exception as error:
            self.functions.extend(functions)  # Later calls may find room, and need them.
            self._warn(error)
            if size <= MAX_BACKLOG:
                self._unwritten, self._unwritten_bytes = calls, size
            for owner in owners:
                owner.behind = True
                owner.lost |= not self._unwritten
        else:
            for owner in owners:
                owner.behind = False
                owner.goes_to(self._database.file)

    def _commit(self, job: Callable[[sqlite3.Connection], T]) -> T:
        """Run `job`, waiting for as long as another program holds the lock, or until the exit."""
        told = False
        while not (self._exiting and self._locked_for() > PATIENCE_SECONDS):
            tried = time.monotonic()
            try:
                with self._database.use() as connection:
                    self._presence.hold()
                    _present.add(self)
                    with transaction(connection):
                        self._locked_since = None
                        return job(connection)
            except StoreError as error:
                if not is_busy(error.__cause__):
                    self._locked_since = None
                    raise
            self._locked_since = self._locked_since or tried
            while self._impatient and self._locked_for() > PATIENCE_SECONDS:
                self._impatient.pop().set_exception(CancelledError())
            if not told and self._locked_for() > NOTICE_SECONDS:
                told = True
                logger.warning("Waiting for another program to unlock %s.", self._database.path)
        raise StoreError(f"Another program has locked {self._database.path}.")

    def _locked_for(self) -> float:
        since = self._locked_since
        return 0 if since is None else time.monotonic() - since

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


def _disown_all() -> None:
    # A forked child has none of the threads, and must not release its parent's presence.
    _present.update(_writers.values())
    _writers.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_all)


def _is_cancelling() -> bool:
    try:
        task = asyncio.current_task()
    except RuntimeError:  # This thread has no event loop.
        return False
    return bool(task and task.cancelling())


def _drain(queue: deque[T]) -> list[T]:
    return [queue.popleft() for _ in range(len(queue))]


def _as_started(call: Call) -> Call:
    # It may be ending on another thread right now; its end is then in the next batch.
    return msgspec.structs.replace(call, status="running", ended=None, result=None, error=None)
