"""Work through a plan, storing each row with the end of its run."""

import contextlib
import functools
import sqlite3
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import TYPE_CHECKING

import msgspec

from ice import settings
from ice._text import count, printable
from ice.errors import StoreError
from ice.evals._attempt import attempt
from ice.evals._data import DataSet
from ice.evals._marking import calls_for, mark_run
from ice.evals._plan import Plan, Task
from ice.evals._pool import quiet_rows, width, work_through
from ice.evals._scorers import Scorer
from ice.replay import RecipeFunction
from ice.store import (
    Call,
    Evaluation,
    Evaluations,
    NewRow,
    Run,
    Store,
    Writer,
    claim_evaluation,
    write_evaluation,
    write_row,
    write_trace,
)
from ice.trace import Budget, Recording, shared_budget

if TYPE_CHECKING:
    from ice.evals._cluster import Cluster


class Progress(msgspec.Struct):
    """How far an evaluation is. `tokens` counts what it has spent since it was last started."""

    id: str
    done: int
    total: int
    errors: int
    points: float | None
    tokens: int = 0

    @property
    def score(self) -> float | None:
        return self.points / self.done if self.done and self.points is not None else None


class Batch:
    """One sitting of an evaluation: from its start or a resume, to its end or a stop."""

    def __init__(
        self,
        evaluation: Evaluation,
        plan: Plan,
        scorers: Sequence[Scorer],
        on_progress: Callable[[Progress], None] | None,
    ) -> None:
        self._evaluation, self._plan, self._scorers = evaluation, plan, scorers
        self._writer = Writer.of(settings.current().traces)
        self._report = on_progress or (lambda progress: None)
        points = plan.kept_score if scorers else None
        self._progress = Progress(
            evaluation.id, plan.kept, evaluation.total, plan.kept_errors, points
        )

    async def run(self, function: RecipeFunction, data: DataSet, address: str | None) -> None:
        """Run the rows here, or on the cluster at `address`."""
        async with contextlib.AsyncExitStack() as stack:
            stack.enter_context(settings.fixed(settings.current()))
            stack.enter_context(quiet_rows())
            budget = stack.enter_context(shared_budget())
            resumed = bool(self._evaluation.updated)
            if resumed:  # At once, so that neither a second resume nor a prune can take it.
                await stack.enter_async_context(self._sitting(claim_evaluation))
            work: Callable[[Task], Awaitable[None]]
            if address is None:
                work, at_once = functools.partial(self._run_here, function, data), width()
            else:
                from ice.evals._cluster import open_cluster

                opening = open_cluster(address, self._evaluation, function, data)
                cluster = await stack.enter_async_context(opening)
                work, at_once = functools.partial(self._run_on, cluster, budget), cluster.width
            if not resumed:
                await stack.enter_async_context(self._sitting(write_evaluation))
            self._report(self._progress)
            await work_through(self._plan, work, min(at_once, self._evaluation.total))

    @contextlib.asynccontextmanager
    async def _sitting(
        self, begin: Callable[[sqlite3.Connection, Evaluation], None]
    ) -> AsyncIterator[None]:
        """Keep the evaluation stored as running, and then store how it ended."""
        evaluation, began = self._evaluation, time.monotonic()
        evaluation.process = self._writer.process
        await self._writer.write(lambda connection: begin(connection, evaluation))
        try:
            yield
            with Store(self._writer.folder) as store:
                lost = evaluation.total - Evaluations(store).totals(evaluation.id).n
            if lost > 0:
                raise StoreError(
                    f"{self._writer.folder} lacks {count(lost, 'row')}, as it was moved or"
                    " emptied meanwhile. Resume the evaluation."
                )
            evaluation.status = "ok"
        except Exception as error:
            evaluation.status, evaluation.error = "error", printable(str(error))
            raise
        except BaseException:
            evaluation.status = "cancelled"
            raise
        finally:
            evaluation.ended = time.time()
            evaluation.seconds += time.monotonic() - began
            await self._writer.write(functools.partial(write_evaluation, evaluation=evaluation))

    async def _run_here(self, function: RecipeFunction, data: DataSet, task: Task) -> None:
        args = await data.parameters.prepare({**data.args, **task.item.cells})
        recording = Recording(function, args, repeat=task.repeat)
        try:
            error = await attempt(recording, data.options.timeout)
            calls = await calls_for(self._scorers, recording.run)
            row = await self._score(task, recording.run, error, calls)
        except BaseException:
            await recording.save()  # With no row, so that a resume runs it again.
            raise
        await recording.save(also=functools.partial(write_row, row=row))
        if not recording.stored:
            raise StoreError(f"Rows cannot be stored in {self._writer.folder}. Make room there.")
        self._count(row, recording.run)

    async def _run_on(self, cluster: "Cluster", budget: Budget, task: Task) -> None:
        budget.check()
        trace, error = await cluster.run(task)
        run = trace.run
        calls = sum(call.kind == "model" and call.served is None for call in trace.calls)
        budget.spend(calls=calls, tokens=run.input_tokens + run.output_tokens, cost=run.cost)
        row = await self._score(task, run, error, trace.calls)

        def job(connection: sqlite3.Connection) -> None:
            write_trace(connection, trace)
            write_row(connection, row)

        await self._writer.write(job)
        self._count(row, run)

    async def _score(
        self, task: Task, run: Run, error: str | None, calls: Sequence[Call]
    ) -> NewRow:
        item = task.item
        marks = await mark_run(self._scorers, run, item.data, error, calls)
        place = (self._evaluation.id, item.id, task.repeat, item.position)
        return NewRow(*place, run.id, marks, item.data)

    def _count(self, row: NewRow, run: Run) -> None:
        progress = self._progress
        progress.done += 1
        progress.errors += row.marks.error is not None
        progress.tokens += run.input_tokens + run.output_tokens
        if progress.points is not None:
            progress.points += row.marks.score or 0
        self._report(progress)
