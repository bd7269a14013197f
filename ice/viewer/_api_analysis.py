"""The API for what a classifier confuses, its calibration, and accuracy against coverage."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import msgspec
from fastapi import APIRouter, Query

from ice import evals
from ice._values import as_text
from ice.store import Store
from ice.viewer._replies import Interval
from ice.viewer._routing import OpenStore, PlainRoute

router = APIRouter(prefix="/api/evaluations", route_class=PlainRoute)

_ROWS_TO_GUESS_BY = 20


@dataclass
class Bin:
    """The `n` calls whose best choice had a probability of `low` or a little more."""

    low: float
    n: int
    confidence: float
    accuracy: float


@dataclass
class Classifier:
    """A step's decisions. `counts` goes by the right choice, and then by the one that was made."""

    step: str
    n: int
    accuracy: float
    calibration: list[Bin]
    calibration_error: float
    choices: list[str]
    counts: list[list[int]]


@dataclass
class Point:
    """The `n` answers whose confidence is at least `threshold`."""

    threshold: float
    n: int
    coverage: float
    accuracy: float


@dataclass
class Coverage:
    """Accuracy against coverage, and a threshold, `checked` on rows that did not choose it."""

    points: list[Point]
    threshold: float | None
    checked: Interval | None
    checked_coverage: float | None


@dataclass
class Analysis:
    """How the steps that choose fare against `column`, one of the data's `columns`."""

    column: str
    columns: list[str]
    classifiers: list[Classifier]
    coverage: Coverage


@router.get("/{id}/analysis")
def analysis(
    store: OpenStore,
    id: str,
    column: str | None = None,
    accuracy: Annotated[float, Query(gt=0, le=1)] = 0.95,
) -> Analysis:
    """What each step that chooses confuses, and accuracy against coverage."""
    first = list(evals.read_rows(store, id, limit=_ROWS_TO_GUESS_BY))
    columns = list(dict.fromkeys(name for row in first for name in row.data))
    column = column or max(columns, key=_fit(store, first), default="")
    classifiers = [
        msgspec.convert(
            msgspec.to_builtins(each)
            | {
                "choices": [*each.matrix],
                "counts": [[*line.values()] for line in each.matrix.values()],
            },
            Classifier,
        )
        for each in evals.classifications(store, id, column or None)
    ]
    coverage = msgspec.to_builtins(evals.coverage(store, id, accuracy))
    return Analysis(column, columns, classifiers, msgspec.convert(coverage, Coverage))


def _fit(store: Store, rows: list[evals.Row]) -> Callable[[str], tuple[int, int]]:
    """Return how well a column serves for labels: it holds choices or, failing that, answers."""
    calls = (call for row in rows for call in store.calls(row.run))
    choices = {choice.strip().casefold() for call in calls for choice in call.choices}

    def fit(column: str) -> tuple[int, int]:
        cells = [as_text(row.data.get(column)).strip().casefold() for row in rows]
        answers = sum(row.data.get(column) == row.expected for row in rows)
        return sum(cell in choices for cell in cells), answers

    return fit
