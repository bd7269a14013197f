"""Run processes on one shared step, one at a time."""

import asyncio
import contextvars
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, TypeAlias

from ice.cognition._entry import Entry, EntryLike, as_entry, brief, new_id, shown
from ice.cognition._handle import Handle, report
from ice.cognition._signal import Signal
from ice.cognition._step import CortexStep, Stream
from ice.errors import UsageError
from ice.trace import trace

JobFunction: TypeAlias = Callable[
    [Signal, Entry, CortexStep[Any]], Awaitable[CortexStep[Any] | Stream[Any]]
]


class Job(Handle):
    """One dispatch. It settles as `done`, `failed` or `dropped`."""

    def __init__(self, name: str, process: JobFunction, entry: Entry) -> None:
        super().__init__()
        self.name = name
        self.entry = entry
        self.signal = Signal()
        self.carried: list[Job] = []
        """Earlier jobs. As this one starts, it adds the entries of any dropped or failed."""
        self._process = process
        self._context = contextvars.copy_context()

    def __repr__(self) -> str:
        return f"<Job {self.name}: {self.status}>"

    def abort(self) -> None:
        """Raise the job's signal. It still runs, and what it returns still counts."""
        self.signal.abort()


Strategy: TypeAlias = Callable[[Job | None, list[Job], Job], Iterable[Job]]


def in_order(running: Job | None, waiting: list[Job], new: Job) -> list[Job]:
    """First in, first out."""
    return [*waiting, new]


def interrupt(running: Job | None, waiting: list[Job], new: Job) -> list[Job]:
    """Abort the running job, and drop the waiting ones but keep the entries of all."""
    if running:
        running.abort()
        new.carried.append(running)
    for job in waiting:
        new.carried += [*job.carried, job]
    return [new]


class CortexScheduler:
    """Holds the last step. Each job is given it, and what the job returns replaces it."""

    def __init__(self, step: CortexStep[Any], strategy: Strategy = in_order) -> None:
        self.step = step
        self.conversation = new_id()
        """What the runs of its jobs have in common."""
        self._strategy = strategy
        self._processes: dict[str, JobFunction] = {}
        self._waiting: list[Job] = []
        self._running: Job | None = None
        self._task: asyncio.Task[None] | None = None

    def register(self, name: str, process: JobFunction) -> None:
        """Name an `async def process(signal, entry, last_step)` that returns a step."""
        self._processes[name] = trace(process)

    def dispatch(self, name: str, entry: EntryLike) -> Job:
        """Queue a job. Await the result to wait for its end, or ignore it."""
        if name not in self._processes:
            known = ", ".join(self._processes) or "none"
            raise UsageError(f"No process is registered as {name!r}. Registered: {known}.")
        asyncio.get_running_loop()  # Without a loop, fail before anything is queued.
        new = Job(name, self._processes[name], as_entry(entry))
        offered = [*self._waiting, new]
        chosen = self._strategy(self._running, offered[:-1], new)
        kept = dict.fromkeys(chosen if isinstance(chosen, Iterable) else [chosen])
        if not kept.keys() <= set(offered):
            raise UsageError(
                f"The strategy returned {brief(chosen)}. Return a list of the jobs that should"
                " wait, taken from the waiting ones and the new one."
            )
        self._waiting = list(kept)
        for job in offered:
            if job not in kept:
                job._settle("dropped")
        self._start_next()
        return new

    async def idle(self) -> None:
        """Wait until no job is running or waiting."""
        while self._running:
            await self._running

    def _start_next(self) -> None:
        if self._running is None and self._waiting:
            job = self._running = self._waiting.pop(0)
            job.status = "running"
            self._task = asyncio.create_task(self._run(job), context=job._context)
            self._task.add_done_callback(lambda task: self._finish(job, task))

    async def _run(self, job: Job) -> None:
        carried, job.carried = dict.fromkeys(job.carried), []  # Or a long chain would stay alive.
        if missed := [each.entry for each in carried if each.status in ("dropped", "failed")]:
            self.step = self.step.with_memory(missed)

        async def work() -> object:
            step = await job._process(job.signal, job.entry, self.step)
            step = await step if isinstance(step, Stream) else step
            if not isinstance(step, CortexStep):
                raise UsageError(f"The process returned {brief(step)}. Return a CortexStep.")
            self.step = step
            return step.value

        await job._record(job.name, self.conversation, work, entry=shown(job.entry))

    def _finish(self, job: Job, task: asyncio.Task[None]) -> None:
        self._running = None
        if task.cancelled() and task.cancelling():  # The loop is closing: start nothing more.
            for each in [job, *self._waiting]:
                each._settle("dropped")
            self._waiting = []
            return
        error = asyncio.CancelledError() if task.cancelled() else task.exception()
        if error:
            report(job.name, error)
        job._settle("failed" if error else "done", error)
        self._start_next()
