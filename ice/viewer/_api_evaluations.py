"""The API that reads evaluations: their list, their rows, and their comparison."""

from operator import attrgetter
from typing import Literal

from fastapi import APIRouter
from msgspec import Struct

from ice import evals
from ice._values import Plain
from ice.errors import IceError
from ice.evals import Interval
from ice.store import Evaluation as Stored, Evaluations, Search, Store
from ice.viewer._evaluation_views import Catalogue, Evaluation, ScoredRow, arguments, scored_row
from ice.viewer._ordering import in_order
from ice.viewer._previews import preview_input
from ice.viewer._replies import Edit, reply_from
from ice.viewer._routing import Limit, Offset, OpenStore, PlainRoute, Words
from ice.viewer._run_views import edits

router = APIRouter(prefix="/api/evaluations", route_class=PlainRoute)

Order = Literal["started", "name", "data", "model", "score", "n", "tokens_per_row", "seconds"]
RowOrder = Literal[
    "position", "input", "expected", "answer", "score", "confidence", "tokens", "seconds"
]


class EvaluationList(Struct):
    """A page of evaluations, how many pass the filters, and every data set."""

    evaluations: list[Evaluation]
    total: int
    data_sets: list[str]


class RowList(Struct):
    """A page of rows, and how many pass the filters."""

    rows: list[ScoredRow]
    total: int


class Comparison(Struct):
    """The second minus the first, over the `n` rows that they share, and a page of those.

    It is `graded` if some score is between wrong and right.
    """

    first: Evaluation
    second: Evaluation
    scorer: str
    scorers: list[str]
    n: int
    difference: Interval
    p_value: float
    verdict: str | None
    graded: bool
    fixed: int
    broken: int
    notes: list[str]
    differences: list[str]
    edits: list[Edit]
    pairs: list[tuple[ScoredRow, ScoredRow]]
    total: int


@router.get("")
def evaluations(
    store: OpenStore,
    q: Words = "",
    data: str = "",
    sort: Order = "started",
    descending: bool = True,
    offset: Offset = 0,
    limit: Limit = 100,
) -> EvaluationList:
    """A page of evaluations."""
    catalogue, search = Catalogue(store), Search(q)

    def is_wanted(each: Stored) -> bool:
        label, model = catalogue.data_of(each), each.settings.get("model")
        words = [each.id, each.name, each.function, label, each.scorer, arguments(each), model]
        return data in ("", label) and search.finds(words)

    found = list(filter(is_wanted, catalogue.all))
    # Totals take a pass over the rows, so as few are worked out as the order allows.
    is_stored_order = (sort, descending) == ("started", True)
    wanted = found[offset : offset + limit] if is_stored_order else found
    page = [catalogue.describe(evals.summarize(store, each.id)) for each in wanted]
    if not is_stored_order:
        page = in_order(page, attrgetter(sort), descending)[offset : offset + limit]
    return EvaluationList(page, len(found), sorted({*map(catalogue.data_of, catalogue.all)}))


@router.get("/{id}")
def evaluation(store: OpenStore, id: str) -> Evaluation:
    """An evaluation, by its id, a unique prefix or `last`."""
    return Catalogue(store).describe(evals.summarize(store, id))


@router.get("/{id}/rows")
def scored_rows(
    store: OpenStore,
    id: str,
    show: Literal["all", "wrong", "failed", "declined"] = "all",
    q: Words = "",
    step: str | None = None,
    label: str | None = None,
    chosen: str | None = None,
    column: str | None = None,
    sort: RowOrder = "position",
    descending: bool = False,
    offset: Offset = 0,
    limit: Limit = 100,
) -> RowList:
    """A page of rows. With `step`, those in which it took `label` for `chosen`."""
    calls: dict[str, int] = {}
    if (show, q, step, sort, descending) == ("all", "", None, "position", False):
        page = list(evals.read_rows(store, id, offset=offset, limit=limit))
        total = Evaluations(store).totals(evals.find_evaluation(store, id).id).n
    else:
        for each in evals.decisions(store, id, column) if step else ():
            if (str(each.step), each.label, each.chosen) == (step, label, chosen):
                calls[each.run] = each.call
        search = Search(q)
        found = [
            row
            for row in evals.read_rows(store, id, wrong=show == "wrong")
            if {"failed": row.error, "declined": row.declined}.get(show, True)
            and (not step or row.run in calls)
            and search.finds(_searched(row))
        ]
        found = in_order(found, lambda row: _cell(store, row, sort), descending)
        page, total = found[offset : offset + limit], len(found)
    rows = [scored_row(row, evals.confidence_of(store, row), calls.get(row.run)) for row in page]
    return RowList(rows, total)


@router.get("/{first}/compare/{second}")
def compare(
    store: OpenStore,
    first: str,
    second: str,
    show: Literal["all", "fixed", "broken"] = "all",
    scorer: str | None = None,
    q: Words = "",
    sort: Literal["position", "input", "expected", "change"] = "position",
    descending: bool = False,
    offset: Offset = 0,
    limit: Limit = 100,
) -> Comparison | None:
    """Two evaluations, paired row by row. It is null while one is yet to end a row in common."""
    one, two = evals.find_evaluation(store, first), evals.find_evaluation(store, second)
    try:
        found = evals.compare(store, one.id, two.id, scorer)
    except IceError:
        if "running" in (one.status, two.status):
            return None
        raise
    every, search = list(evals.pair_rows(store, one.id, two.id, scorer)), Search(q)
    pairs = every if show == "all" else found.fixed if show == "fixed" else found.broken
    pairs = in_order(
        (pair for pair in pairs if search.finds([_searched(pair.first), _searched(pair.second)])),
        lambda pair: pair.difference if sort == "change" else _cell(store, pair.first, sort),
        descending,
    )
    catalogue = Catalogue(store)
    sample = [*found.fixed[:10], *found.broken[:10], *every[:10]]
    return reply_from(
        found,
        Comparison,
        first=catalogue.describe(found.first),
        second=catalogue.describe(found.second),
        scorers=[name for name in two.scorers if name in one.scorers],
        graded=any(0 < (row.score or 0) < 1 for pair in every for row in (pair.first, pair.second)),
        fixed=len(found.fixed),
        broken=len(found.broken),
        edits=edits(store, [p.first.run for p in sample], [p.second.run for p in sample]),
        pairs=[(scored_row(p.first), scored_row(p.second)) for p in pairs[offset : offset + limit]],
        total=len(pairs),
    )


def _searched(row: evals.Row) -> Plain:
    return [row.id, row.data, row.answer, row.error]


def _cell(store: Store, row: evals.Row, column: str) -> Plain:
    if column == "confidence":
        return evals.confidence_of(store, row)
    return preview_input(row.args) if column == "input" else getattr(row, column)
