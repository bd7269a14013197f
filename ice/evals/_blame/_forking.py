"""Run and score the forks that an evaluation's wrong rows still lack."""

import asyncio
import itertools
from collections.abc import Callable

from ice import settings
from ice._values import redact
from ice.errors import IceError, StoreError, UsageError
from ice.evals._attempt import attempt, mark
from ice.evals._batch import Progress
from ice.evals._blame._cases import Case, Trial, cases
from ice.evals._blame._report import Blame, report
from ice.evals._code import fingerprint
from ice.evals._pool import capacity, quiet_rows, work_through
from ice.evals._results import find_evaluation
from ice.evals._scorers import scorer_of
from ice.replay import (
    RESTORED_SETTINGS,
    Fork,
    NewEffectError,
    NotReachedError,
    RecipeFunction,
    Replay,
    inherited_settings,
    recipe_of,
)
from ice.store import Evaluation, Store
from ice.trace import shared_budget


async def blame(
    evaluation: str,
    /,
    *,
    recipe: RecipeFunction | str | None = None,
    limit: int | None = None,
    retry_failed: bool = False,
    on_progress: Callable[[Progress], None] | None = None,
) -> Blame:
    """Fork each `classify` of each wrong row to its other choices, and report what that fixes.

    Forks are stored as they end, so calling this again goes on from there. `limit` is the most
    forks to run now, and `retry_failed` counts those that failed as still to run. They share the
    budget in the settings.
    """
    if not settings.current().trace:
        raise UsageError("Blame stores each fork as a run. Turn tracing on with --trace.")
    with Store() as store:
        found = find_evaluation(store, evaluation)
        before = await asyncio.to_thread(report, store, found.id)
        done = before.forks_done - (before.failed if retry_failed else 0)
        left = before.forks_total - done
        if not (count := left if limit is None else min(left, limit)):
            return before
        function = recipe_of(store.run(next(cases(store, found)).row.run), recipe)
        progress = Progress(found.id, done, done + count, 0, None)
        with quiet_rows(), shared_budget():
            if _may_have_changed(found, function):
                for case in cases(store, found):
                    await _check_unchanged(case, found, function)
            show = on_progress or (lambda _: None)
            await _run_forks(store, found, function, progress, show, retry_failed)
        return await asyncio.to_thread(report, store, found.id)


async def _run_forks(
    store: Store,
    evaluation: Evaluation,
    function: RecipeFunction,
    progress: Progress,
    on_progress: Callable[[Progress], None],
    retry_failed: bool,
) -> None:
    scorer = scorer_of(evaluation)

    async def work(item: tuple[Case, Trial]) -> None:
        case, trial = item
        fork = Fork(trial.call.id, choose=trial.choice)
        recording = Replay(case.recorded, fork, recipe=function).recording
        run = recording.run
        try:
            score: float | None = 0.0
            try:
                error = await attempt(recording, evaluation.options.get("timeout"))
            except NotReachedError as unreached:
                score, error = None, str(unreached)
            if error is None:
                score, error = await mark(scorer, run.result, case.row.expected, case.row.data)
            # Written with the end of the run, so a fork that was cut short has no score.
            run.fork = {**(run.fork or {}), "score": score, "error": error, "marking": case.marking}
        finally:
            await recording.save()
        if not recording.stored:
            raise StoreError(f"Forks cannot be stored in {store.folder}. Make room there.")
        progress.done += 1
        progress.errors += error is not None
        progress.tokens += run.input_tokens + run.output_tokens
        on_progress(progress)

    with settings.override(**inherited_settings(evaluation.settings)):
        width = capacity()
    waiting = (
        (case, trial)
        for case in cases(store, evaluation)
        for trial in case.trials
        if trial.fork is None or (retry_failed and trial.failed)
    )
    on_progress(progress)
    await work_through(itertools.islice(waiting, progress.total - progress.done), work, width)


def _may_have_changed(evaluation: Evaluation, function: RecipeFunction) -> bool:
    with settings.override(**inherited_settings(evaluation.settings)) as now:
        same = all(
            getattr(now, name) == evaluation.settings.get(name) for name in RESTORED_SETTINGS
        )
    return not same or fingerprint(function, evaluation.code) != evaluation.code


async def _check_unchanged(case: Case, evaluation: Evaluation, function: RecipeFunction) -> None:
    """Refuse an edit that touches a row: what the edit fixes would be credited to the forks."""
    if case.row.status not in ("ok", "error"):
        return
    with settings.override(trace=False):
        recording = Replay(case.recorded, recipe=function, strict=True).recording
    try:
        await attempt(recording, None)
        if redact(recording.run.result) == case.row.answer:
            return
    except NewEffectError:
        pass
    raise IceError(
        f"The recipe or its settings have changed since evaluation {evaluation.id}: row"
        f" {case.row.id} no longer runs as it did (see `ice replay {case.row.run} --strict`)."
        " Evaluate it again, and blame that; replies in the cache cost nothing."
    )
