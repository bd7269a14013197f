"""Send rows to the workers of a Dask cluster, and bring their traces back."""

import asyncio
import concurrent.futures
import contextlib
import functools
import gc
import logging
import os
import tempfile
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

from ice import settings
from ice._async import in_daemon_thread
from ice._text import shorten
from ice.errors import BudgetError, IceError, UsageError, needs_extra
from ice.evals._cluster_budget import close_budget, open_budget
from ice.evals._code import recipe_file
from ice.evals._data import DataSet
from ice.evals._plan import Task
from ice.evals._worker import Assignment, Refusal, check, run_row
from ice.replay import RecipeFunction
from ice.store import Evaluation, Trace
from ice.trace import Recording, shared_budget

MAX_LOCAL_WORKERS = 256
CONNECT_SECONDS = 10
WORKER_SECONDS = 60
MAX_LOSSES = 4

_Answer: TypeAlias = tuple[Trace, str | None] | Refusal

logger = logging.getLogger("ice")


class Cluster:
    """Only the driver stores rows, so one that Dask runs twice is still stored once."""

    def __init__(
        self, client: Any, job: Assignment, function: RecipeFunction, data: DataSet
    ) -> None:
        self._client, self._job, self._function, self._data = client, job, function, data
        self._template = Recording(function, {}).run
        self._widths: dict[str, int] = {}
        self._busy: Counter[str] = Counter()
        self._workers: list[str] = []
        self._seen = time.monotonic()
        self._suspects = asyncio.Lock()
        self.width = 0

    async def check(self) -> None:
        """Wait for a worker, and name each one that could not run the rows."""
        await self._look()
        if not self._workers:
            logger.warning("Waiting for a worker to join the cluster.")
        await self._wait_for_worker()
        files = self._data.parameters.files
        cells = (self._data.args, *(item.cells for item in (self._data if files else ())))
        documents = sorted({str(each[name]) for each in cells for name in files & each.keys()})
        answers = await self._client.run(check, self._job, documents, on_error="return")
        problems = [
            f"Worker {worker} cannot run it: {getattr(answer, 'message', answer)!s}".rstrip(".")
            for worker, answer in sorted(answers.items())
            if not isinstance(answer, int)
        ]
        if problems:
            cure = "Each worker needs ICE Recipes, and its own keys, packages and documents."
            raise IceError(".\n".join([*problems, cure]), fatal=True)
        self._widths, self.width = answers, sum(answers.values())

    async def run(self, task: Task) -> tuple[Trace, str | None]:
        """Return a row's trace, as if it had run here, and its error."""
        cells = {**self._data.args, **task.item.cells}
        # As one opaque object: Dask would search plain arguments for tasks of its own.
        call = functools.partial(run_row, self._job, cells, task.repeat)
        for losses in range(MAX_LOSSES):
            # Rows that were lost twice go one at a time, so that only the culprit fails.
            async with self._suspects if losses >= 2 else contextlib.nullcontext():
                if answer := await self._try(call):
                    break
        else:
            args = await self._data.parameters.prepare(cells)
            run = Recording(self._function, args, repeat=task.repeat).run
            run.status, run.ended = "died", run.started
            return Trace(run, [], []), f"Each of {MAX_LOSSES} workers that took this row died."
        if isinstance(answer, Refusal):
            raise (BudgetError if answer.is_budget else IceError)(answer.message, fatal=True)
        run, here = answer[0].run, self._template
        run.recipe, run.folder, run.settings = here.recipe, here.folder, here.settings
        run.process = None
        return answer

    async def _try(self, call: Callable[[], _Answer]) -> _Answer | None:
        """Run a row on the least busy worker. Return None if that worker is lost."""
        from distributed import KilledWorker

        try:
            await self._wait_for_worker()
            usual = max(self._widths.values())
            worker = min(self._workers, key=lambda w: self._busy[w] / self._widths.get(w, usual))
            self._busy[worker] += 1
            try:
                return await self._result(call, worker)
            finally:
                self._busy[worker] -= 1
        except KilledWorker:
            return None
        except IceError:
            raise
        except Exception as error:
            raise IceError(
                f"The cluster failed ({shorten(str(error) or repr(error), 200)}). Check that its"
                " scheduler is running, and has ICE Recipes installed.",
                fatal=True,
            ) from None

    async def _result(self, call: Callable[[], _Answer], worker: str) -> _Answer | None:
        # Not `allow_other_workers`: Dask never gives such a task to a worker that joins later.
        future = self._client.submit(call, key=f"ice-row-{os.urandom(8).hex()}", workers=[worker])
        waiting = asyncio.ensure_future(_outcome(future))
        try:
            while not (await asyncio.wait([waiting], timeout=1))[0]:
                await self._look()
                if worker not in self._workers:
                    return None
        finally:
            waiting.cancel()
            future.release()
        outcome: _Answer | Exception = waiting.result()
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    async def _wait_for_worker(self) -> None:
        await self._look()
        while not self._workers:
            await asyncio.sleep(0.2)
            await self._look()

    async def _look(self) -> None:
        """Keep the list of workers current, and give up on a cluster that stays empty."""
        now = time.monotonic()
        if self._workers and now - self._seen < 1:
            return
        if self._workers:
            self._seen = now
        self._workers = list(await self._client.nthreads())
        if not self._workers and now - self._seen > WORKER_SECONDS:
            raise IceError(
                f"The cluster has had no worker for {WORKER_SECONDS} s. Start one with"
                " `dask worker ADDRESS`.",
                fatal=True,
            )


async def _outcome(future: Any) -> Any:
    # Returned, because asyncio would take Dask's CancelledError for a cancellation of our own.
    try:
        return await future
    except (Exception, concurrent.futures.CancelledError) as error:
        return error


@contextlib.asynccontextmanager
async def open_cluster(
    address: str, evaluation: Evaluation, function: RecipeFunction, data: DataSet
) -> AsyncIterator[Cluster]:
    """Connect to a scheduler, or start `local:N`, and check every worker."""
    job = _job(evaluation, function, data)
    try:
        distributed = await in_daemon_thread(lambda: __import__("distributed"))
        import cryptography  # noqa: F401 (Dask makes its keys with it)
    except ImportError:
        raise UsageError(needs_extra("--cluster", "cluster")) from None
    async with contextlib.AsyncExitStack() as stack:
        # Dask logs tracebacks for faults that are survived, or explained, here.
        stack.enter_context(distributed.utils.silence_logging_cmgr(logging.CRITICAL))
        stack.enter_context(_without_unread_exits())
        kind, _, count = address.strip().lower().partition(":")
        # Any user of this machine can reach a loopback port, so ours want a key that only we have.
        security = distributed.Security.temporary() if kind == "local" else None
        if security:
            address = await _start_local(stack, distributed, count, security)
        try:
            # A client that is given a malformed address cannot be closed cleanly.
            distributed.comm.get_address_host_port(address, strict=False)
            client = distributed.Client(
                address,
                asynchronous=True,
                set_as_default=False,
                security=security,
                timeout=CONNECT_SECONDS,
            )
            stack.push_async_exit(client)
            # Dask's own timeout does not cover a port that accepts, and then says nothing.
            async with asyncio.timeout(CONNECT_SECONDS + 1):
                await client
        except (OSError, ValueError) as error:
            cause = shorten(str(error), 120) or "no answer"
            raise IceError(
                f"Cannot reach a Dask scheduler at {address!r} ({cause})."
                " Give tcp://HOST:PORT, or local:N."
            ) from None
        cluster = Cluster(client, job, function, data)
        await cluster.check()
        if job.budget:
            with shared_budget() as spent:
                so_far = spent.calls, spent.tokens, spent.cost
            await client.run_on_scheduler(open_budget, job.budget, *so_far)
            stack.push_async_callback(_close_budget, client, job.budget)
        yield cluster


async def _close_budget(client: Any, name: str) -> None:
    with contextlib.suppress(Exception):  # The scheduler may be what has failed.
        await asyncio.wait_for(client.run_on_scheduler(close_budget, name), 2)


@contextlib.contextmanager
def _without_unread_exits() -> Iterator[None]:
    """Dask's client leaves a task's exception unread whenever a result goes with its worker."""

    def wanted(record: logging.LogRecord) -> bool:
        return "exception=AllExit()" not in record.getMessage()

    logging.getLogger("asyncio").addFilter(wanted)
    try:
        yield
    finally:
        gc.collect()  # Such a task is logged when it is freed.
        logging.getLogger("asyncio").removeFilter(wanted)


async def _start_local(
    stack: contextlib.AsyncExitStack, distributed: Any, count: str, security: Any
) -> str:
    import dask

    if not (count.isdecimal() and 1 <= int(count) <= MAX_LOCAL_WORKERS):
        raise UsageError(f"Give from 1 to {MAX_LOCAL_WORKERS} workers, as in --cluster local:2.")
    folder = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
    # Dask opens an HTTP port even with no dashboard, by default on every interface.
    pages: dict[str, Any] = {
        f"distributed.{role}.http.routes": [] for role in ("scheduler", "worker")
    }
    stack.enter_context(dask.config.set(pages))
    closed = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    common = {"host": "127.0.0.1", "protocol": "tls://", "security": security, **closed}
    worker = {"nthreads": 1, "memory_limit": 0, "local_directory": folder, **common}
    # Ctrl-C reaches every process of the terminal. The driver alone answers it, and closes them.
    worker["preload"] = ["import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"]
    cluster = distributed.SpecCluster(
        scheduler={"cls": distributed.Scheduler, "options": {"port": 0, **common}},
        workers={
            index: {"cls": distributed.Nanny, "options": worker | {"silence_logs": logging.ERROR}}
            for index in range(int(count))
        },
        asynchronous=True,
        security=security,
        silence_logs=logging.CRITICAL,
    )
    await stack.enter_async_context(cluster)
    return str(cluster.scheduler_address)


def _job(evaluation: Evaluation, function: RecipeFunction, data: DataSet) -> Assignment:
    now, file = settings.current(), recipe_file(function)
    if now.mode not in ("machine", "fake"):
        raise UsageError(f"No person can answer on a cluster. Leave out --mode {now.mode}.")
    if evaluation.recipe is None or file is None:
        raise UsageError("Workers load the recipe by name. Put it at the top level of a file.")
    recipe, files = evaluation.recipe, {}
    place, _, name = recipe.rpartition(":")
    if place.endswith(".py"):
        recipe = f"{file.name}:{name}"
        files = {name: (file.parent / name).read_bytes() for name in evaluation.code}
    limits = now.budget_calls, now.budget_tokens, now.budget_cost
    budget = None if limits == (None, None, None) else os.urandom(8).hex()
    folder = str(Path(data.parameters.folder).absolute())
    return Assignment(recipe, files, evaluation.code, now, folder, data.options.timeout, budget)
