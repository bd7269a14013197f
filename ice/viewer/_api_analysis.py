"""The API for what a classifier confuses, its calibration, and accuracy against coverage."""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Query
from msgspec import Struct

from ice import evals
from ice._values import as_text
from ice.store import Store
from ice.viewer._routing import OpenStore, PlainRoute

router = APIRouter(prefix="/api/evaluations", route_class=PlainRoute)

_ROWS_TO_GUESS_BY = 20


class Analysis(Struct):
    """How the steps that choose fare against `column`, one of the data's `columns`."""

    column: str
    columns: list[str]
    classifiers: list[evals.Classification]
    coverage: evals.Coverage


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
    classifiers = evals.classifications(store, id, column or None)
    return Analysis(column, columns, classifiers, evals.coverage(store, id, accuracy))


def _fit(store: Store, rows: list[evals.Row]) -> Callable[[str], tuple[int, int]]:
    """Return how well a column serves for labels: it holds choices or, failing that, answers."""
    calls = (call for row in rows for call in store.calls(row.run))
    choices = {choice.strip().casefold() for call in calls for choice in call.choices}

    def fit(column: str) -> tuple[int, int]:
        cells = [as_text(row.data.get(column)).strip().casefold() for row in rows]
        answers = sum(row.data.get(column) == row.expected for row in rows)
        return sum(cell in choices for cell in cells), answers

    return fit
