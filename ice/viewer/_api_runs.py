"""The API for runs and their calls."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from ice.store import RunOrder, Status
from ice.viewer import _run_views, _views
from ice.viewer._replies import (
    CallDetail,
    CallRow,
    CallTable,
    FunctionCount,
    Outline,
    RunDetail,
    RunList,
    Source,
)
from ice.viewer._routing import MAX_ID, Id, Limit, Offset, OpenStore, PlainRoute, Words

router = APIRouter(prefix="/api", route_class=PlainRoute)


@router.get("/runs")
def runs(
    store: OpenStore,
    q: Words = "",
    name: str | None = None,
    status: Status | None = None,
    conversation: str | None = None,
    sort: RunOrder = "started",
    descending: bool = True,
    offset: Offset = 0,
    limit: Limit = 100,
) -> RunList:
    """A page of runs. The words of `q` are sought in arguments, results and errors."""
    found, total = store.find_runs(
        text=q.strip(),
        name=name,
        status=status,
        conversation=conversation,
        sort=sort,
        descending=descending,
        offset=offset,
        limit=limit,
    )
    page = [_run_views.run_summary(store, run) for run in found]
    return RunList(page, total, not total and not store.runs(1))


@router.get("/recipes")
def recipes(store: OpenStore) -> list[str]:
    """The names of the recipes that have run."""
    return store.recipe_names()


@router.get("/runs/{run}")
def run(store: OpenStore, run: str) -> RunDetail:
    """A run, by its id, a unique prefix or `last`."""
    return _run_views.run_detail(store, store.run(run))


@router.get("/runs/{run}/outline")
def outline(
    store: OpenStore,
    run: str,
    head: bool = False,
    after: Annotated[int | None, Query(ge=0, le=MAX_ID)] = None,
) -> Outline:
    """The shape of the call tree: all of it, its `head` with the first rows, or what is new."""
    return _views.outline(store, store.run(run).id, head=head, after=after)


@router.get("/runs/{run}/calls")
def calls(
    store: OpenStore,
    run: str,
    id: Annotated[list[Annotated[int, Field(ge=0, le=MAX_ID)]], Query(max_length=1000)],
) -> list[CallRow]:
    """These calls, each on one line."""
    return list(map(_views.call_row, store.some_calls(store.run(run).id, id)))


@router.get("/runs/{run}/calls/{call}")
def call(store: OpenStore, run: str, call: Id, whole: bool = False) -> CallDetail:
    """A call with its values, of which the long ones are cut unless they are wanted `whole`."""
    found = store.call(store.run(run).id, call)
    return _views.call_detail(store, found, whole=whole, model_call=store.model_call_of(found))


@router.get("/runs/{run}/errors")
def errors(store: OpenStore, run: str) -> list[int]:
    """The calls where an error began, or where the process died."""
    return store.errors(store.run(run))


@router.get("/runs/{run}/search")
def search(store: OpenStore, run: str, q: Words) -> list[int]:
    """The calls whose name, arguments, result, error or fields hold every word of `q`."""
    return store.search(store.run(run).id, q)


@router.get("/runs/{run}/functions")
def functions(store: OpenStore, run: str) -> list[FunctionCount]:
    """The names of the run's calls."""
    return [FunctionCount(*row) for row in store.function_counts(store.run(run).id)]


@router.get("/runs/{run}/table")
def table(
    store: OpenStore, run: str, name: str, sort: str = "id", descending: bool = False
) -> CallTable:
    """The calls of one name, sorted by `id`, `args.NAME`, `result`, `tokens` or `duration`."""
    found = store.run(run).id
    return CallTable(
        _views.columns(store, found, name), _views.order(store, found, name, sort, descending)
    )


@router.get("/functions/{id}")
def source(store: OpenStore, id: Id) -> Source:
    """The source of the function that a call names."""
    return _views.source(store.function(id))
