"""Evaluations and their rows, as the page shows them."""

from pathlib import PurePath

from msgspec import Struct

from ice import evals
from ice.evals import Interval
from ice.store import Evaluation as Stored, Evaluations, Status, Store
from ice.viewer._previews import preview, preview_expected, preview_input
from ice.viewer._replies import reply_from


class Evaluation(Struct):
    """An evaluation and its totals so far: `n` rows of `total`.

    `previous` is the one before it on the same data, and `differences` what changed since.
    """

    id: str
    name: str
    function: str
    arguments: list[str]
    status: Status
    started: float
    seconds: float
    data: str
    model: str
    scorer: str | None
    n: int
    total: int
    errors: int
    wrong: int
    declined: int
    score: Interval | None
    scores: list[tuple[str, Interval]]
    tokens_per_row: float
    cost: float | None
    error: str | None
    changes: list[str]
    previous: str | None
    differences: list[str]


class ScoredRow(Struct):
    """A row on one line. If it `failed`, its answer is the error. It opens on `call`."""

    id: str
    repeat: int
    run: str
    call: int | None
    input: str
    expected: str
    answer: str
    failed: bool
    score: float | None
    scores: dict[str, float | None]
    judged: dict[str, str]
    confidence: float | None
    tokens: int
    seconds: float


class Catalogue:
    """A store's evaluations, newest first, each of which is described against the others."""

    def __init__(self, store: Store) -> None:
        self.all = Evaluations(store).all()
        paths = {PurePath(each.data).parts for each in self.all if each.data}
        self._labels = {path: _shortest_end(path, paths) for path in paths}

    def data_of(self, evaluation: Stored) -> str:
        """Return as much of the end of its data set's path as tells it from the others."""
        return self._labels.get(PurePath(evaluation.data or "").parts, "")

    def describe(self, summary: evals.Summary) -> Evaluation:
        earlier = (each for each in self.all if each.started < summary.started)
        previous = next(
            (each for each in earlier if summary.data and each.data == summary.data), None
        )
        return reply_from(
            summary,
            Evaluation,
            arguments=arguments(summary),
            data=self.data_of(summary),
            model=str(summary.settings.get("model", "")),
            scorer=next(iter(summary.scorers), None),
            scores=[(name, score) for name, score in summary.scores.items() if score],
            previous=previous.id if previous else None,
            differences=evals.differences(previous, summary) if previous else [],
        )


def arguments(evaluation: Stored) -> list[str]:
    given = evaluation.options.get("args") or {}
    tuned = ["tuned"] if evaluation.settings.get("tuning") else []
    return [f"{name}={preview(value, 60)}" for name, value in given.items()] + tuned


def scored_row(
    row: evals.Row, confidence: float | None = None, call: int | None = None
) -> ScoredRow:
    return reply_from(
        row,
        ScoredRow,
        call=call,
        input=preview_input(row.args),
        expected=preview_expected(row.expected),
        answer=preview(row.error or row.answer),
        failed=row.error is not None,
        confidence=confidence,
    )


def _shortest_end(path: tuple[str, ...], paths: set[tuple[str, ...]]) -> str:
    sizes = (n for n in range(1, len(path)) if sum(each[-n:] == path[-n:] for each in paths) == 1)
    return str(PurePath(*path[-next(sizes, len(path)) :]))
