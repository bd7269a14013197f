"""Say what tuning will cost: before any call, and again once a row has shown what it takes."""

import logging
from collections.abc import Callable

import msgspec

from ice._text import count
from ice.evals import Progress, find_evaluation, read_rows
from ice.store import Evaluation, Evaluations, Store, is_declared
from ice.teaching._tuning._learning import MAX_TRIED_ROWS
from ice.teaching._tuning._prompting import EXAMPLE_COUNTS
from ice.teaching._tuning._searching import MAX_PAID

_SAMPLED_ROWS = 20

logger = logging.getLogger("ice")


class Estimate(msgspec.Struct):
    """About how much tuning takes, the first run of each row included, with nothing cached."""

    rows: int
    calls: int
    tokens: int
    cost: float | None
    """US dollars, or None if a price is unknown."""

    def __str__(self) -> str:
        price = "an unknown price" if self.cost is None else f"${self.cost:,.2f}"
        return (
            f"tuning on {count(self.rows, 'row')} takes about {count(self.calls, 'model call')} and"
            f" {count(self.tokens, 'token')}, for {price}, less what is cached"
        )


def estimate(
    store: Store, evaluation: str, *, stronger: bool = False, rows: int | None = None
) -> Estimate:
    """Estimate the cost of tuning on an evaluation's rows, or on `rows` like them. Nothing runs."""
    found = find_evaluation(store, evaluation)
    rows = rows or _rows_of(found)
    sampled = list(read_rows(store, found.id, limit=_SAMPLED_ROWS))
    runs = [[call for call in store.calls(row.run) if call.step] for row in sampled]
    calls = [call for run in runs for call in run if call.kind == "model" and call.status == "ok"]
    branches = any(call.choices for run in runs for call in run[:-1])
    passes = _passes(rows) if branches else rows
    longer = _longer_passes(rows, stronger) if any(map(is_declared, calls)) else 0
    tokens = sum((call.input_tokens or 0) + (call.output_tokens or 0) for call in calls)
    priced = calls and all(call.cost is not None for call in calls)
    share = (passes + 2 * longer) / max(1, len(runs))
    cost = share * sum(call.cost or 0 for call in calls) if priced else None
    made = len(calls) * (passes + longer) / max(1, len(runs))
    return Estimate(rows, round(made), round(share * tokens), cost)


def announcing(
    store: Store, stronger: bool, on_progress: Callable[[Progress], None] | None
) -> Callable[[Progress], None]:
    """Return a listener for the first evaluation, which says what tuning will cost."""
    known = False

    def watch(progress: Progress) -> None:
        nonlocal known
        if not progress.done:
            known = _announce_first(store, find_evaluation(store, progress.id), stronger)
        elif not known and progress.done <= _SAMPLED_ROWS:
            found = estimate(store, progress.id, stronger=stronger)
            if known := bool(found.calls):
                logger.info("Going by the first rows, %s.", found)
        if on_progress:
            on_progress(progress)

    return watch


def _announce_first(store: Store, new: Evaluation, stronger: bool) -> bool:
    """Say what is known before any call, and return whether that includes the price."""
    rows = _rows_of(new)
    alike = (old for old in Evaluations(store).all() if _kind(old) == _kind(new))
    for old in alike:
        if (found := estimate(store, old.id, stronger=stronger, rows=rows)).calls:
            logger.info("Going by evaluation %s, %s.", old.id, found)
            return True
    most = round(_passes(rows) + _longer_passes(rows, stronger))
    logger.info(
        f"Tuning on {count(rows, 'row')} takes from {rows:,} to about {most:,} model calls for each"
        " that one row makes. The first row will show the price; --budget-cost bounds it."
    )
    return False


def _kind(evaluation: Evaluation) -> list[object]:
    """Return what evaluations share if their rows cost about the same."""
    chosen = [evaluation.settings.get(name) for name in ("mode", "model", "tuning")]
    return [evaluation.function, evaluation.code, evaluation.data, *chosen]


def _rows_of(evaluation: Evaluation) -> int:
    return evaluation.total // int(evaluation.options.get("repeats") or 1)


def _passes(rows: int) -> float:
    """Return how many rows are run, where another choice leads to other calls."""
    return rows * (2 + MAX_PAID / 4)


def _longer_passes(rows: int, stronger: bool) -> float:
    """Each candidate runs on some rows and the best on all, with prompts about twice as long."""
    return (len(EXAMPLE_COUNTS) + 2 * stronger) * min(rows / 2, MAX_TRIED_ROWS) + rows
