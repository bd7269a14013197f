"""Tune a recipe, from the first evaluation to the file."""

import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from ice import settings
from ice._loading import load_recipe
from ice._models import load_model
from ice._values import redact
from ice.errors import UsageError
from ice.evals import (
    Data,
    Interval,
    Progress,
    difference_interval,
    evaluate,
    load_scorers,
    quiet_rows,
    read_rows,
    score_interval,
)
from ice.replay import RecipeFunction
from ice.store import Row, Store, holds_other_than, read_labels, replacing
from ice.teaching._tuning._cost import announcing
from ice.teaching._tuning._describing import StepChanges, changes_in, describe
from ice.teaching._tuning._gathering import gather
from ice.teaching._tuning._learning import MIN_ROWS, Learner
from ice.teaching._tuning._running import Runner
from ice.trace import shared_budget

logger = logging.getLogger("ice")


class Tuned(msgspec.Struct, kw_only=True):
    """What tuning found. The scores are on rows that it did not learn from, or None if too few."""

    file: str
    before: Interval | None = None
    after: Interval | None = None
    difference: Interval | None = None
    notes: list[str]
    steps: list[StepChanges]
    calls: int
    tokens: int
    """What it spent. Replies in the cache cost nothing."""


async def tune(
    recipe: str | RecipeFunction,
    data: Data | None = None,
    *,
    output: str | os.PathLike[str],
    stronger: str | None = None,
    precision: float = 0.95,
    on_progress: Callable[[Progress], None] | None = None,
    **options: Any,
) -> Tuned:
    """Learn from a data set's final answers and from the store's labels, and write a tuning.

    `stronger` is a model that may rewrite instructions, and `precision` is how often a closed step
    should be right when it is sure. `options` and `on_progress` go to `evaluate`, which runs first.
    """
    path = Path(output).expanduser()
    _check(path, precision, stronger)
    with settings.override(tuning="none") as now, Store() as store, shared_budget() as budget:
        if now.mode not in ("machine", "fake"):
            raise UsageError("Only a model can be tuned. Use --mode machine.")
        function = load_recipe(recipe)
        if count := sum(each.recipe == function.__name__ for each in read_labels(store)):
            logger.info(f"Labels to learn from: {count:,}. Each costs about as much as a row.")
        rows: list[Row] = []
        scorer = None
        if data is not None:
            options["scorer"] = options.get("scorer") or "auto"
            watch = announcing(store, bool(stronger), on_progress)
            summary = await evaluate(function, data, on_progress=watch, **options)
            rows = [
                row
                for row in read_rows(store, summary.id)
                if not row.repeat and row.score is not None
            ]
            scorer = load_scorers(options["scorer"], summary.options["answer_column"])[0]
        with settings.override(trace=False), quiet_rows():
            model = "fake" if now.mode == "fake" else now.model
            runner = Runner(options.get("timeout"))
            learner = await gather(store, runner, function, model, rows, scorer)
            if enough := len(learner.rows) >= MIN_ROWS:
                await learner.learn_prompts(stronger)
                await learner.learn_choices(precision)
            else:
                learner.notes.append(
                    f"Too few rows to tell what helps: {len(learner.rows)}, where it takes"
                    f" {MIN_ROWS}. Only your corrections are applied."
                )
            learner.apply_corrections(as_examples=not enough)
    text = _write(learner, path)
    tuned = Tuned(
        file=str(path),
        notes=learner.notes,
        steps=describe(text),
        calls=budget.calls,
        tokens=budget.tokens,
    )
    if enough:
        pairs = [(learner.first[case].score, score) for case, score in learner.scores.items()]
        tuned.before = score_interval(before for before, _ in pairs)
        tuned.after = score_interval(after for _, after in pairs)
        tuned.difference = difference_interval(after - before for before, after in pairs)
    return tuned


def _check(path: Path, precision: float, stronger: str | None) -> None:
    """Refuse what would otherwise fail after everything has been paid for."""
    if not 0.5 <= precision < 1:
        raise UsageError(f"--precision must be from 0.5 to under 1, such as 0.95, not {precision}.")
    if stronger:
        load_model(stronger)
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise UsageError(f"Cannot write {path}: its folder is missing or read-only.")
    if holds_other_than(path, b'.{0,188}"ice-tuning"'):
        raise UsageError(f"{path} exists, and is not a tuning. Choose another --output.")


def _write(learner: Learner, path: Path) -> str:
    tuning = learner.tuning
    # A function's untouched calls stay listed, so that they are not taken for changed ones.
    touched = {(step.name, step.effect) for step in tuning.steps if changes_in(step)}
    tuning.steps = [step for step in tuning.steps if (step.name, step.effect) in touched]
    text: str = redact(tuning.text())
    with replacing(path) as file:
        print(text, file=file)
    return text
