"""Start or resume an evaluation, checking everything before the first row runs."""

import asyncio
import functools
import logging
import math
import os
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from ice import settings
from ice._async import in_daemon_thread
from ice._loading import load_recipe
from ice._text import printable
from ice._values import capture, is_whole, redact
from ice.errors import IceError, UsageError
from ice.evals._batch import Batch, Progress
from ice.evals._code import fingerprint, recipe_files
from ice.evals._data import Data, DataSet, Remembered
from ice.evals._differences import differences, what_is_read
from ice.evals._plan import Plan
from ice.evals._results import Summary, find_evaluation, summarize
from ice.evals._scorers import Scorer, load_scorers, scorer_of
from ice.evals._scorings import Choice, are_alike
from ice.store import Evaluation, Evaluations, Store
from ice.trace import Recording

logger = logging.getLogger("ice")


async def evaluate(
    recipe: str | Callable[..., Any] | None = None,
    data: Data | None = None,
    *,
    name: str | None = None,
    args: Mapping[str, Any] | None = None,
    columns: Mapping[str, str] | None = None,
    answer_column: str | None = None,
    id_column: str | None = None,
    scorer: Choice | Sequence[Choice] | None = None,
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
    """Run a recipe over a file, a table or a list of rows, and return the totals.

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
        function = load_recipe(recipe)
        kept = before.options if before else {}
        if not (args or is_whole(kept.get("args"))):
            raise UsageError("The fixed arguments could not be stored whole. Give them again.")
        options = Remembered(**kept | {k: v for k, v in given.items() if v not in (None, {})})
        rows = await in_daemon_thread(functools.partial(DataSet, data, function, options))
        options.answer_column = rows.answer and rows.columns[rows.answer]
        if not before:  # A resume keeps the ids that it began with.
            await in_daemon_thread(rows.use_numbering)
        scorers = _choose_scorers(scorer, rows, before)
        for column in require_columns:
            rows.column(column)
        plain = [each.scoring.scorer for each in scorers if each.column == options.answer_column]
        await in_daemon_thread(lambda: rows.check(plain))

        evaluation = Evaluation(
            id=os.urandom(8).hex(),
            name=printable(name or "").strip() or (before.name if before else function.__name__),
            function=function.__name__,
            started=time.time(),
            recipe=Recording(function, {}).run.recipe,
            data=str(rows.path.absolute()) if rows.path else None,
            scorer=scorers[0].scoring.scorer if scorers else None,
            scorers={each.name: each.scoring for each in scorers},
            options=redact(capture(msgspec.structs.asdict(options), whole=True)),
            settings=redact(capture(now)),
            code=fingerprint(function, {*recipe_files(function), *(before.code if before else ())}),
            reads=await in_daemon_thread(what_is_read),
            folder=str(Path.cwd()),
        )
        plan = Plan(rows)
        if before:
            subtract = functools.partial(plan.subtract, retry_failed=retry_failed)
            await asyncio.to_thread(subtract, Evaluations(store), before.id)
            _continue(evaluation, before, plan.changes, allow_changes)
        for each in scorers:
            await each.check()
        evaluation.total = plan.kept + await in_daemon_thread(plan.choose)
        batch = Batch(evaluation, plan, scorers, on_progress)
        await batch.run(function, rows, cluster)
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


def _resumable(store: Store, reference: str) -> Evaluation:
    before = find_evaluation(store, reference)
    if before.imported:
        raise IceError(f"Evaluation {before.id} was imported, so it cannot go on. Start a new one.")
    if before.status == "running":
        raise IceError(f"Evaluation {before.id} is still running. Stop it, or wait for it.")
    return before


def _choose_scorers(
    given: Choice | Sequence[Choice] | None, rows: DataSet, before: Evaluation | None
) -> list[Scorer]:
    column = rows.options.answer_column
    scorers = load_scorers(given or ("auto" if column and not before else []), column)
    if before:
        for scorer in scorers:  # It may be spelled another way than it was.
            alike = (k for k, old in before.scorers.items() if old == scorer.scoring)
            if scorer.name not in before.scorers:
                scorer.name = next(alike, scorer.name)
        named = {scorer.name: scorer for scorer in scorers}
        if new := named.keys() - before.scorers.keys():
            raise UsageError(
                f"The scorer has changed ({', '.join(before.scorers) or 'none'} → {min(new)})."
                f" Resume it as it was, or first score its rows with `ice score {before.id}`."
            )
        scorers = [named.get(name) or scorer_of(before, name) for name in before.scorers]
    for scorer in scorers:
        scorer.column = scorer.scoring.column or column
        if scorer.column or scorer.needs_expected:
            flag = "the scorer's column=" if scorer.scoring.column else "--answer-column"
            cure = f"Name the column of expected answers with {flag}."
            rows.column(scorer.column or "answer", cure)
        elif scorer.scoring.code:
            logger.warning("No column holds expected answers, so %s gets None.", scorer.name)
    return scorers


def _continue(evaluation: Evaluation, before: Evaluation, rows: list[str], allow: bool) -> None:
    edited = [
        f"the scorer {name} (`ice score {before.id}` brings the old rows up to date)"
        for name, scoring in evaluation.scorers.items()
        if not are_alike(scoring, before.scorers[name])
    ]
    changed = differences(before, evaluation) + edited + rows
    if changed and not allow:
        raise UsageError(
            f"Changed since evaluation {before.id} began: {'; '.join(changed)}. Start a new"
            " evaluation, or add --allow-changes to mix old rows with new ones."
        )
    if changed:
        logger.warning("Changed since it began: %s.", "; ".join(changed))
    evaluation.id, evaluation.started = before.id, before.started
    evaluation.seconds, evaluation.updated = before.seconds, before.updated
    evaluation.changes = [*dict.fromkeys(before.changes + changed)]
