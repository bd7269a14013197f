"""Store calls from a thread while the run goes on, so that the program need not wait for it."""

import asyncio
import atexit
import itertools
import logging
import os
import sqlite3
import threading
import weakref
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import msgspec

from ice._values import known_keys
from ice.errors import StoreError
from ice.store import _rows
from ice.store._committer import Committer
from ice.store._open_runs import OpenRun, RunJob, Write, write_runs
from ice.store._records import Call, Function
from ice.store._waiters import Waiter, is_cancelling, tell

BATCH_SECONDS = 0.05
IDLE_BATCHES = 10
MAX_BACKLOG = 4_000_000
"""Bytes that may wait for the disk before the program has to."""

T = TypeVar("T")
_Job: TypeAlias = tuple[Write | RunJob, Waiter | None]

logger = logging.getLogger("ice")

_writers: "weakref.WeakValueDictionary[Path, Writer]" = weakref.WeakValueDictionary()
_present: set["Writer"] = set()
"""Writers that may hold their lock. Others are freed once their thread and runs have ended."""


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
        self._jobs: deque[_Job] = deque()
        self._open_runs: set[str] = set()
        self._runs: weakref.WeakValueDictionary[str, OpenRun] = weakref.WeakValueDictionary()
        self._open_calls = 0
        self._unwritten: list[Call] = []
        self._unwritten_bytes = 0
        self._committer = Committer(folder)
        self._evaluating = False
        # Reentrant, because the garbage collector can end a traced generator at any moment.
        self._lock = threading.RLock()
        self._wake = threading.Event()
        self._waking: asyncio.AbstractEventLoop | None = None
        self._drained = threading.Event()
        self._thread: threading.Thread | None = None

    @staticmethod
    def of(folder: Path) -> "Writer":
        """Return the writer of the store in `folder`."""
        return _writers.get(folder) or _writers.setdefault(folder, Writer(folder))

    @property
    def process(self) -> str:
        """What an evaluation stores as its `process`, so that it reads `running`."""
        self._evaluating = True
        return self._committer.presence.name

    async def begin(self, owner: OpenRun, *, wait: bool) -> None:
        """Store a run, and keep its totals current until `end`."""
        run = owner.run
        run.process = self._committer.presence.name
        self._open_runs.add(run.id)
        self._runs[run.id] = owner
        job = RunJob(owner, begun=msgspec.structs.replace(run))
        if wait:
            await self.write(job)
        else:
            self._queue(job, None)
            await self.make_room()

    def end(self, owner: OpenRun, also: Write | None = None) -> asyncio.Future[None]:
        """Store the end of a run after its calls, in one transaction with `also`.

        `also` is run again if a transaction that it shares with other runs fails. If calls were
        lost, it is not run at all, and the run is stored as an error.
        """
        future: asyncio.Future[None] = self.write(RunJob(owner, also=also))
        self._open_runs.discard(owner.run.id)
        return future

    def write(self, job: Callable[[sqlite3.Connection], T] | RunJob) -> asyncio.Future[T]:
        """Run `job` in a transaction of its own, after everything queued so far.

        The future is set once that is committed. If the job raises, only its own writes are lost.
        A task that is being cancelled does not wait out another program's lock: its future raises
        `CancelledError`, and the job stays queued.
        """
        loop = asyncio.get_running_loop()
        future: asyncio.Future[T] = loop.create_future()
        self._queue(job, future)
        if self._waking is not loop:
            # After the other tasks that are ready, so that runs that end together share a commit.
            self._waking = loop
            loop.call_soon(self._hurry)
        return future

    def submit(self, job: Write) -> Future[Any]:
        """Like `write`, from any thread."""
        future: Future[Any] = Future()
        future.set_running_or_notify_cancel()  # A waiter that gives up must not cancel the write.
        self._queue(job, future)
        self._hurry()
        return future

    def reopen(self, owner: OpenRun) -> None:
        """Store the calls and totals of a task that outlived its run."""
        self.submit(lambda connection: _rows.write_totals(connection, [owner.run]))

    async def make_room(self) -> None:
        """Wait while the backlog is large, so that `catch_up` need not stop the event loop."""
        while self.backlog > MAX_BACKLOG // 2 and not self._committer.exiting:
            self._start()
            self._wake.set()
            await asyncio.sleep(0.005)

    def catch_up(self) -> None:
        """Wait until the backlog is taken: a slow disk slows the program, and loses nothing."""
        if threading.current_thread() is self._thread:
            return
        while self.backlog > MAX_BACKLOG and not self._committer.exiting:
            if self._committer.is_held_up and is_cancelling():
                return
            self._drained.clear()
            self._start()
            self._wake.set()
            self._drained.wait(BATCH_SECONDS)

    def _queue(self, job: Write | RunJob, waiter: Waiter | None) -> None:
        if waiter and is_cancelling():
            self._committer.impatient.add(waiter)
        self._jobs.append((job, waiter))
        self._start()

    def _hurry(self) -> None:
        self._waking = None
        self._wake.set()

    def _start(self) -> None:
        with self._lock:
            if self._thread is None and not self._committer.exiting:
                self._thread = threading.Thread(target=self._work, name="ice-writer", daemon=True)
                self._thread.start()

    def _work(self) -> None:
        idle = 0
        while True:
            self._wake.wait(BATCH_SECONDS)
            self._wake.clear()
            exiting = self._committer.exiting
            idle = 0 if self._write_batch() or self._open_runs else idle + 1
            if idle >= IDLE_BATCHES or exiting:
                if not (self._open_calls or (self._evaluating and self._committer.is_evaluating())):
                    self._committer.presence.release()
                    _present.discard(self)
                self._committer.database.close()  # That folds the log back into the one file.
                with self._lock:
                    if not self._jobs:
                        self._thread = None
                        return

    def _write_batch(self) -> bool:
        size, self.backlog = self.backlog, 0
        # Drained in this order so that whatever a job or a call refers to is in the batch too.
        jobs, ended, started = _drain(self._jobs), _drain(self.ended), _drain(self.started)
        self._drained.set()
        if not (jobs or ended or started):
            return False
        _present.add(self)
        known_keys()
        over = {job.owner.run.id for job, _ in jobs if type(job) is RunJob and not job.begun}
        if ended or started or self._unwritten:
            self._write_calls(started, ended, size, over)
        # A commit costs more than a run's row, so those share one. Any other job is a group of one.
        for _, group in itertools.groupby(jobs, lambda job: type(job[0]) is RunJob or job[1]):
            self._write_jobs(list(group))
        self._unwritten = [call for call in self._unwritten if call.run not in over]
        return True

    def _write_jobs(self, group: list[_Job]) -> None:
        jobs, waiters = zip(*group, strict=True)

        def write(connection: sqlite3.Connection) -> object:
            if type(jobs[0]) is not RunJob:
                return jobs[0](connection)
            write_runs(connection, jobs, self._committer.database.file)
            return None

        try:
            outcome = self._committer.commit(write)
        except Exception as error:
            if len(group) > 1:  # Only the one at fault is to fail.
                for job in group:
                    self._write_jobs([job])
                return
            if isinstance(error, StoreError) and not error.fatal:
                self._warn(error)
            outcome = error
        tell(waiters, outcome)
        self._committer.impatient.difference_update(waiters)

    def _write_calls(
        self, started: list[Call], ended: list[Call], size: int, over: set[str]
    ) -> None:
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
            _rows.write_totals(connection, [each.run for each in owners if each.run.id not in over])

        try:
            self._committer.commit(job)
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
                owner.goes_to(self._committer.database.file)

    def _warn(self, error: Exception) -> None:
        if not self.warned:
            self.warned = True
            logger.warning("Calls are not being stored. %s", error)

    def _finish(self) -> None:
        self._committer.exiting = True
        self._wake.set()
        if thread := self._thread:
            thread.join()
        self._committer.presence.release()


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


def _drain(queue: deque[T]) -> list[T]:
    return [queue.popleft() for _ in range(len(queue))]


def _as_started(call: Call) -> Call:
    # It may be ending on another thread right now; its end is then in the next batch.
    return msgspec.structs.replace(call, status="running", ended=None, result=None, error=None)
