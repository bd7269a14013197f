"""Run and score the forks that an evaluation's wrong rows still lack."""

import asyncio
import itertools
from collections.abc import Callable, Mapping
from typing import Any

from ice import settings
from ice._models import load_model
from ice._values import digest
from ice.agents import ask_again
from ice.errors import IceError, ModelError, StoreError, UsageError
from ice.evals._attempt import attempt
from ice.evals._batch import Progress
from ice.evals._blame._cases import Case, cases, sources_for
from ice.evals._blame._report import Blame, report
from ice.evals._blame._trials import Sources, Trial
from ice.evals._code import fingerprint
from ice.evals._columns import by_key, column_key, missing_column
from ice.evals._marking import calls_for, mark_run
from ice.evals._pool import quiet_rows, width, work_through
from ice.evals._replaying import change_in, is_cut_short
from ice.evals._results import find_evaluation
from ice.evals._scorers import scorer_of
from ice.replay import (
    RESTORED_SETTINGS,
    Fork,
    NotReachedError,
    RecipeFunction,
    Replay,
    inherited_settings,
    recipe_of,
)
from ice.store import Evaluation, Evaluations, Store
from ice.trace import Recording, shared_budget

SAMPLING = 0.8
"""The least temperature at which a step is sampled again."""

_UNTUNED = {"tuning": "none", "trace": False}


async def blame(
    evaluation: str,
    /,
    *,
    recipe: RecipeFunction | str | None = None,
    limit: int | None = None,
    retry_failed: bool = False,
    stronger: str | None = None,
    columns: Mapping[str, str] | None = None,
    on_progress: Callable[[Progress], None] | None = None,
) -> Blame:
    """Fork each step of each wrong row to other results, and report what that fixes.

    Those are its other choices or samples, its label, the result of the `stronger` model, and the
    data set's column of the step's name. `columns` maps a step to a column of another name.
    A query is also replaced by the question, and a search by a passage that states the answer.

    Forks are stored as they end, so calling this again goes on from there. `limit` is the most
    forks to run now, and `retry_failed` counts those that failed as still to run. They share the
    budget in the settings.
    """
    if not settings.current().trace:
        raise UsageError("Blame stores each fork as a run. Turn tracing on with --trace.")
    with Store() as store:
        found = find_evaluation(store, evaluation)
        sources = sources_for(store, found, stronger, columns)
        _check_sources(store, found, sources)
        before = await asyncio.to_thread(report, store, found.id, sources)
        done = before.forks_done - (before.failed if retry_failed else 0)
        left = before.forks_total - done
        if not (count := left if limit is None else min(left, limit)):
            return before
        function = recipe_of(store.run(next(cases(store, found, sources)).row.run), recipe)
        progress = Progress(found.id, done, done + count, 0, None)
        with quiet_rows(), shared_budget():
            if _may_have_changed(found, function):
                for case in cases(store, found, sources):
                    await _check_unchanged(case, found, function)
            show = on_progress or (lambda _: None)
            await _run_forks(store, found, sources, function, progress, show, retry_failed)
        return await asyncio.to_thread(report, store, found.id, sources)


def _check_sources(store: Store, evaluation: Evaluation, sources: Sources) -> None:
    if sources.stronger:
        load_model(sources.stronger)
    for step, column in sources.columns.items():
        rows = list(Evaluations(store).rows(evaluation.id, wrong=True))
        if rows and not any(column_key(column) in by_key(row.data) for row in rows):
            raise missing_column(column, "The data", rows[0].data)
        if rows and not any(call.name == step for row in rows for call in store.calls(row.run)):
            raise UsageError(
                f"No wrong row has a step {step!r}. `ice show {rows[0].run}` has some."
            )


async def _run_forks(
    store: Store,
    evaluation: Evaluation,
    sources: Sources,
    function: RecipeFunction,
    progress: Progress,
    on_progress: Callable[[Progress], None],
    retry_failed: bool,
) -> None:
    scorer = scorer_of(evaluation)

    async def work(item: tuple[Case, Trial]) -> None:
        case, trial = item
        recording = await _prepare(case, trial, function, sources.stronger)
        run = recording.run
        try:
            score: float | None = 0.0
            try:
                error = await attempt(recording, evaluation.options.get("timeout"))
            except NotReachedError as unreached:
                score, error = None, str(unreached)
            except UsageError as misfit:
                if not trial.may_misfit:
                    raise
                error = str(misfit)
            if error is None:
                calls = await calls_for([scorer], run)
                marks = await mark_run([scorer], run, case.row.data, None, calls)
                score, error = marks.score or 0.0, marks.error
            # Written with the end of the run, so a fork that was cut short has no score.
            note = {"score": score, "error": error, "marking": case.marking}
            run.fork = (run.fork or {}) | note | {"source": trial.source, "trial": trial.name}
        finally:
            await recording.save()
        if not recording.stored:
            raise StoreError(f"Forks cannot be stored in {store.folder}. Make room there.")
        progress.done += 1
        progress.errors += error is not None
        progress.tokens += run.input_tokens + run.output_tokens
        on_progress(progress)

    with settings.override(**inherited_settings(evaluation.settings)):
        at_once = width()
    waiting = (
        (case, trial)
        for case in cases(store, evaluation, sources)
        for trial in case.trials
        if trial.fork is None or (retry_failed and trial.failed)
    )
    on_progress(progress)
    await work_through(itertools.islice(waiting, progress.total - progress.done), work, at_once)


async def _prepare(
    case: Case, trial: Trial, function: RecipeFunction, stronger: str | None
) -> Recording:
    """Return a trial's fork, ready to run; or, if there can be none, a run that says why."""
    call, result, origin = trial.call, trial.result, case.recorded.run

    async def ask() -> object:
        if trial.source == "stronger":
            return await ask_again(call, stronger)
        return await ask_again(call, temperature=max(SAMPLING, call.args["temperature"]))

    # The stored request is tuned already. Each repeat has a seed of its own.
    with settings.override(**inherited_settings(origin.settings) | _UNTUNED):
        asking = Recording(ask, {}, repeat=int(digest(origin.repeat, trial.name)[:7], 16))
    try:
        if trial.source in ("sample", "stronger"):
            result = await asking.execute()
        fork = Fork(call.id, choose=result) if call.choices else Fork(call.id, result)
        recording = Replay(case.recorded, fork, recipe=function).recording
    except (ModelError, UsageError) as error:
        if error.fatal and not trial.may_misfit:
            raise
        recording = _failing(str(error), origin.name, origin=origin.id, fork={"call": call.id})
    for total in ("input_tokens", "output_tokens", "cost"):
        setattr(recording.run, total, getattr(asking.run, total))
    return recording


def _failing(message: str, name: str, **details: Any) -> Recording:
    async def fail() -> None:
        raise IceError(message)

    fail.__name__ = name
    return Recording(fail, {}, **details)


def _may_have_changed(evaluation: Evaluation, function: RecipeFunction) -> bool:
    with settings.override(**inherited_settings(evaluation.settings)) as now:
        same = all(
            getattr(now, name) == evaluation.settings.get(name) for name in RESTORED_SETTINGS
        )
    return not same or fingerprint(function, evaluation.code) != evaluation.code


async def _check_unchanged(case: Case, evaluation: Evaluation, function: RecipeFunction) -> None:
    """Refuse an edit that touches a row: what the edit fixes would be credited to the forks."""
    if is_cut_short(case.row) or not await change_in(case.row, case.recorded, function):
        return
    raise IceError(
        f"The recipe or its settings have changed since evaluation {evaluation.id}: row"
        f" {case.row.id} no longer runs as it did (see `ice replay {case.row.run} --strict`)."
        " Evaluate it again, and blame that; replies in the cache cost nothing."
    )
