"""Start or resume an evaluation, checking everything before the first row runs."""

import asyncio
import functools
import inspect
import logging
import math
import os
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from ice import settings
from ice._async import in_daemon_thread
from ice._loading import load_recipe
from ice._values import capture, is_whole
from ice.errors import IceError, UsageError
from ice.evals._batch import Batch, Progress
from ice.evals._code import fingerprint, recipe_files
from ice.evals._data import Data, DataSet
from ice.evals._plan import Options, Plan, changes
from ice.evals._results import Summary, find_evaluation, summarize
from ice.evals._scorers import Scorer, load_scorer, scorer_name, scorer_of
from ice.store import Evaluation, Evaluations, Store
from ice.trace import Recording, trace_module

logger = logging.getLogger("ice")


_MAPPING = ("args", "columns", "answer_column", "id_column")


async def evaluate(
    recipe: str | Callable[..., Awaitable[Any]] | None = None,
    data: Data | None = None,
    *,
    args: Mapping[str, Any] | None = None,
    columns: Mapping[str, str] | None = None,
    answer_column: str | None = None,
    id_column: str | None = None,
    scorer: str | Callable[..., Any] | None = None,
    limit: int | None = None,
    sample: int | None = None,
    seed: int | None = None,
    repeats: int | None = None,
    timeout: float | None = None,
    concurrency: int | None = None,
    resume: str | None = None,
    retry_failed: bool = False,
    allow_changes: bool = False,
    cluster: str | None = None,
    require_columns: Sequence[str] = (),
    on_progress: Callable[[Progress], None] | None = None,
) -> Summary:
    """Run a recipe over a file or a list of rows, and return the totals.

    `args` are the same for every row; `columns` maps a parameter to the column that fills it. With
    `resume`, whatever is left out is as it was. `docs/evaluation.md` has the rest.
    """
    given: dict[str, Any] = {
        "args": args and dict(args),
        "columns": columns and dict(columns),
        "answer_column": answer_column,
        "id_column": id_column,
        "limit": limit,
        "sample": sample,
        "seed": seed,
        "repeats": repeats,
        "timeout": timeout,
    }
    _check(given | {"concurrency": concurrency}, resume, retry_failed)
    with Store() as store, settings.override(concurrency=concurrency) as now:
        before = _resumable(store, resume) if resume else None
        if before:
            recipe, data = recipe or before.recipe, before.data if data is None else data
        if recipe is None or data is None:
            raise UsageError("Name a recipe and a data set, such as `ice eval dispatch data.csv`.")
        function = load_recipe(recipe) if isinstance(recipe, str) else _traced(recipe)
        kept = before.options if before else {}
        if not (args or is_whole(kept.get("args"))):
            raise UsageError("The fixed arguments could not be stored whole. Give them again.")
        options = Options(**kept | {k: v for k, v in given.items() if v not in (None, {})})
        mapping = {name: getattr(options, name) for name in _MAPPING}
        rows = await in_daemon_thread(functools.partial(DataSet, data, function, **mapping))
        name, score = _choose_scorer(scorer, rows, before)
        for column in require_columns:
            rows.column(column)
        await in_daemon_thread(lambda: rows.check(numbers=name == "numeric"))

        evaluation = Evaluation(
            id=os.urandom(8).hex(),
            name=function.__name__,
            started=time.time(),
            recipe=Recording(function, {}).run.recipe,
            data=str(rows.path.absolute()) if rows.path else None,
            scorer=name,
            options=capture(msgspec.structs.asdict(options), whole=True),
            settings=capture(now),
            code=fingerprint(function, recipe_files(function)),
            folder=str(Path.cwd()),
        )
        plan = Plan(rows, options)
        if before:
            subtract = functools.partial(plan.subtract, retry_failed=retry_failed)
            await asyncio.to_thread(subtract, Evaluations(store), before.id)
            changed = changes(before, evaluation, function) + plan.changes
            _continue(evaluation, before, changed, allow_changes)
        evaluation.total = plan.kept + await in_daemon_thread(plan.choose)
        batch = Batch(evaluation, plan, score, on_progress)
        await batch.run(function, rows, options.timeout, cluster)
        return summarize(store, evaluation.id)


def _check(given: Mapping[str, Any], resume: str | None, retry_failed: bool) -> None:
    for name in ("limit", "sample", "repeats", "concurrency", "timeout"):
        if given[name] is not None and not 0 < given[name] < math.inf:
            raise UsageError(f"--{name} must be more than 0, but it is {given[name]}.")
    if (given["repeats"] or 1) > 10_000:
        raise UsageError(f"--repeats can be at most 10,000, but it is {given['repeats']:,}.")
    if retry_failed and not resume:
        raise UsageError("--retry-failed needs --resume, to say which evaluation's rows to retry.")
    if not settings.current().trace:
        raise UsageError("An evaluation stores each row as a run. Turn tracing on with --trace.")


def _traced(function: Callable[..., Awaitable[Any]]) -> Callable[..., Awaitable[Any]]:
    if not inspect.iscoroutinefunction(function):
        raise TypeError(f"evaluate takes an async function, not {function!r}. Use `async def`.")
    return trace_module(function)


def _resumable(store: Store, reference: str) -> Evaluation:
    before = find_evaluation(store, reference)
    if before.imported:
        raise IceError(f"Evaluation {before.id} was imported, so it cannot go on. Start a new one.")
    if before.status == "running":
        raise IceError(f"Evaluation {before.id} is still running. Stop it, or wait for it.")
    return before


def _choose_scorer(
    scorer: str | Callable[..., Any] | None, rows: DataSet, before: Evaluation | None
) -> tuple[str | None, Scorer | None]:
    if rows.answer is None and scorer:
        rows.column("answer", "Name the column of expected answers with --answer-column.")
    if before and before.scorer and rows.answer and not scorer:
        return before.scorer, scorer_of(before)
    score = load_scorer(scorer or "auto") if rows.answer else None
    name = score and scorer_name(scorer or "auto", settings.current().model)
    if before and name != before.scorer:
        raise UsageError(
            f"The scorer has changed ({before.scorer or 'none'} → {name or 'none'}). Resume it as"
            f" it was, or first score its rows again with `ice score {before.id}`."
        )
    return name, score


def _continue(evaluation: Evaluation, before: Evaluation, changed: list[str], allow: bool) -> None:
    if changed and not allow:
        raise UsageError(
            f"Changed since evaluation {before.id} began: {'; '.join(changed)}. Start a new"
            " evaluation, or add --allow-changes to mix old rows with new ones."
        )
    if changed:
        logger.warning("Changed since it began: %s.", "; ".join(changed))
    evaluation.id, evaluation.started = before.id, before.started
    evaluation.changes = [*dict.fromkeys(before.changes + changed)]
