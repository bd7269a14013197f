"""The API for evaluations: their rows, their comparison, and which step is to blame."""

from dataclasses import dataclass
from itertools import islice
from pathlib import PurePath
from typing import Literal

import msgspec
from fastapi import APIRouter

from ice import evals
from ice.evals import pair_rows, report
from ice.store import Status
from ice.viewer._previews import preview, preview_input
from ice.viewer._routing import Limit, Offset, OpenStore, PlainRoute

router = APIRouter(prefix="/api/evaluations", route_class=PlainRoute)


@dataclass
class Interval:
    """A mean, with its 95% interval."""

    mean: float
    low: float
    high: float


@dataclass
class Evaluation:
    """An evaluation and its totals so far: `n` rows of `total`."""

    id: str
    name: str
    status: Status
    started: float
    ended: float | None
    data: str
    model: str
    scorer: str | None
    n: int
    total: int
    errors: int
    wrong: int
    score: Interval | None
    tokens_per_row: float
    cost: float | None
    error: str | None
    changes: list[str]


@dataclass
class EvaluationList:
    """A page of evaluations, and how many there are."""

    evaluations: list[Evaluation]
    total: int


@dataclass
class ScoredRow:
    """A row on one line. If it `failed`, its answer is the error."""

    id: str
    repeat: int
    run: str
    input: str
    expected: str
    answer: str
    failed: bool
    score: float | None
    tokens: int
    seconds: float


@dataclass
class Comparison:
    """The second minus the first, over the `n` rows that they share, and a page of those."""

    first: Evaluation
    second: Evaluation
    n: int
    difference: Interval
    p_value: float
    fixed: int
    broken: int
    notes: list[str]
    pairs: list[tuple[ScoredRow, ScoredRow]]


@dataclass
class WrongRow:
    """A row's id in the data set, and its run."""

    row: str
    run: str


@dataclass
class Fix(WrongRow):
    """The run `fork` got the row right by another choice."""

    choice: str
    fork: str


@dataclass
class BlamedStep:
    """Of the wrong rows, so many `reached` this step, and another choice `fixed` so many."""

    name: str
    path: list[str]
    reached: int
    fixed: int
    fixes: list[Fix]


@dataclass
class Raised:
    """A call that raised in these wrong rows."""

    name: str
    error: str
    rows: list[WrongRow]


@dataclass
class Blame:
    """What `ice blame` has found so far."""

    wrong: int
    forks_done: int
    forks_total: int
    caveat: str
    steps: list[BlamedStep]
    raised: list[Raised]
    unfixed: list[WrongRow]


@router.get("")
def evaluations(store: OpenStore, offset: Offset = 0, limit: Limit = 100) -> EvaluationList:
    """A page of evaluations, newest first."""
    ids = store.evaluation_ids()
    page = [_evaluation(evals.summarize(store, id)) for id in ids[offset : offset + limit]]
    return EvaluationList(page, len(ids))


@router.get("/{id}")
def evaluation(store: OpenStore, id: str) -> Evaluation:
    """An evaluation, by its id, a unique prefix or `last`."""
    return _evaluation(evals.summarize(store, id))


@router.get("/{id}/rows")
def scored_rows(
    store: OpenStore, id: str, wrong: bool = False, offset: Offset = 0, limit: Limit = 100
) -> list[ScoredRow]:
    """A page of rows, or of those that failed or scored under 1."""
    return list(map(_row, evals.read_rows(store, id, offset=offset, limit=limit, wrong=wrong)))


@router.get("/{id}/blame")
def blamed(store: OpenStore, id: str) -> Blame:
    """The blame report, from the forks that are stored. Nothing is run."""
    return msgspec.convert(msgspec.to_builtins(report(store, id)), Blame)


@router.get("/{first}/compare/{second}")
def compare(
    store: OpenStore,
    first: str,
    second: str,
    show: Literal["all", "fixed", "broken"] = "all",
    offset: Offset = 0,
    limit: Limit = 100,
) -> Comparison:
    """Two evaluations, paired row by row."""
    found = evals.compare(store, first, second)
    every = pair_rows(store, found.first.id, found.second.id)
    pairs = every if show == "all" else found.fixed if show == "fixed" else found.broken
    return Comparison(
        first=_evaluation(found.first),
        second=_evaluation(found.second),
        n=found.n,
        difference=_interval(found.difference),
        p_value=found.p_value,
        fixed=len(found.fixed),
        broken=len(found.broken),
        notes=found.notes,
        pairs=[(_row(p.first), _row(p.second)) for p in islice(pairs, offset, offset + limit)],
    )


def _interval(interval: evals.Interval) -> Interval:
    return Interval(interval.mean, interval.low, interval.high)


def _evaluation(summary: evals.Summary) -> Evaluation:
    return Evaluation(
        id=summary.id,
        name=summary.name,
        status=summary.status,
        started=summary.started,
        ended=summary.ended,
        data=PurePath(summary.data or "").name,
        model=str(summary.settings.get("model", "")),
        scorer=summary.scorer,
        n=summary.n,
        total=summary.total,
        errors=summary.errors,
        wrong=summary.wrong,
        score=_interval(summary.score) if summary.score else None,
        tokens_per_row=summary.tokens_per_row,
        cost=summary.cost,
        error=summary.error,
        changes=summary.changes,
    )


def _row(row: evals.Row) -> ScoredRow:
    accepted = row.expected if isinstance(row.expected, list) else [row.expected]
    return ScoredRow(
        id=row.id,
        repeat=row.repeat,
        run=row.run,
        input=preview_input(row.args),
        expected=" | ".join(preview(each) for each in accepted[:8] if each is not None),
        answer=preview(row.error or row.answer),
        failed=row.error is not None,
        score=row.score,
        tokens=row.tokens,
        seconds=row.seconds,
    )
