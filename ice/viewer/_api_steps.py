"""The API for a step across runs: its calls, its accuracy, and the queue that is left to label."""

from collections import defaultdict
from collections.abc import Iterable
from operator import attrgetter
from statistics import fmean
from typing import Literal

from fastapi import APIRouter
from msgspec import Struct

from ice import teaching
from ice.errors import IceError
from ice.evals import Interval
from ice.store import (
    PagedStore,
    Step,
    StepCall,
    StepTotals,
    count_step_calls,
    same_steps,
    step_calls,
    step_totals,
)
from ice.viewer._api_labels import Labelled, labelled
from ice.viewer._ordering import in_order
from ice.viewer._previews import preview_input
from ice.viewer._replies import CallRow, reply_from
from ice.viewer._routing import Limit, Offset, OpenStore, PlainRoute, Words
from ice.viewer._views import call_row

router = APIRouter(prefix="/api/steps", route_class=PlainRoute)

_MAX_PARTS = 24

StepOrder = Literal["name", "accuracy", "labels", "calls", "errors", "seconds", "tokens", "latest"]


class StepSummary(StepTotals):
    """The calls of one name, and their `accuracy` on its labels."""

    labels: int
    accuracy: Interval | None


class StepPart(Struct):
    """One of the steps that share a name: a function may search, and then classify twice."""

    id: str
    calls: int
    seconds: float | None
    tokens: float | None
    accuracy: Interval | None


class StepDetail(StepSummary):
    """The calls of one name, and the steps among them if there are several."""

    parts: list[StepPart]


class StepRow(Struct):
    """A call, with the question of its run."""

    run: str
    question: str
    call: CallRow
    confidence: float | None
    label: Labelled | None


class StepRows(Struct):
    """A page of a step's calls, and how many pass the filters."""

    rows: list[StepRow]
    total: int


@router.get("")
def steps(
    store: OpenStore, sort: StepOrder = "latest", descending: bool = True
) -> list[StepSummary]:
    """Every step that has run."""
    return in_order(_summaries(store, None), attrgetter(sort), descending)


@router.get("/{name}")
def step(store: OpenStore, name: str) -> StepDetail:
    """One step, by the name of its function."""
    if not (found := _summaries(store, name)):
        raise IceError(f"No run in this store has a step named {name!r}.")
    labels = {(each.run, each.call): each for each in teaching.labels(store, step=name)}
    parts = []
    for id, calls in _parts(step_calls(store, name)).items():
        seconds = _mean(call.seconds for call in calls if not call.served)
        tokens = _mean(call.tokens for call in calls)
        share = teaching.step_accuracy(
            [labels[call[:2]] for call in calls if call[:2] in labels]
        ).get(name)
        parts.append(StepPart(id, len(calls), seconds, tokens, share))
    return reply_from(found[0], StepDetail, parts=parts if 1 < len(parts) <= _MAX_PARTS else [])


@router.get("/{name}/calls")
def calls(
    store: OpenStore,
    name: str,
    q: Words = "",
    part: str = "",
    show: Literal["all", "unlabelled", "wrong", "failed"] = "all",
    sort: Literal["started", "seconds", "tokens", "confidence"] = "started",
    descending: bool = True,
    offset: Offset = 0,
    limit: Limit = 100,
) -> StepRows:
    """A page of a step's calls. Of the `unlabelled`, equal requests count once."""
    labels = {(each.run, each.call): each for each in teaching.labels(store, step=name)}
    if (q, part, show, sort, descending) == ("", "", "all", "started", True):
        found = step_calls(store, name, limit=offset + limit)
        total = count_step_calls(store, name)
    else:
        found = step_calls(store, name, text=q)
        if part:
            members = {call[:2] for call in _parts(step_calls(store, name)).get(part, ())}
            found = [call for call in found if call[:2] in members]
        if show == "unlabelled":
            done = {call.key for call in found if call[:2] in labels}
            left = (
                call for call in reversed(found) if call.status == "ok" and call.key not in done
            )
            found = list({call.key: call for call in left}.values())
        elif show == "wrong":
            found = [c for c in found if c[:2] in labels and labels[c[:2]].verdict != "right"]
        elif show == "failed":
            found = [call for call in found if call.status == "error"]
        found, total = in_order(found, attrgetter(sort), descending), len(found)
    rows = [
        StepRow(
            run=each.run,
            question=preview_input(store.run(each.run).args),
            call=call_row(call),
            confidence=each.confidence,
            label=labelled(labels[each[:2]]) if each[:2] in labels else None,
        )
        for each in found[offset : offset + limit]
        for call in store.some_calls(each.run, [each.id])
    ]
    return StepRows(rows, total)


def _summaries(store: PagedStore, name: str | None) -> list[StepSummary]:
    shares = teaching.step_accuracy(
        [each for each in teaching.labels(store, step=name) if each.effect]
    )
    return [
        reply_from(totals, StepSummary, labels=share.n if share else 0, accuracy=share)
        for totals in step_totals(store, name)
        for share in [shares.get(totals.name)]
    ]


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _parts(calls: list[StepCall]) -> dict[str, list[StepCall]]:
    runs = defaultdict(list)
    for call in reversed(calls):
        runs[call.run].append(call)
    alike: defaultdict[Step, list[StepCall]] = defaultdict(list)
    steps = same_steps([[call.step for call in run] for run in runs.values()])
    for run, run_steps in zip(runs.values(), steps, strict=True):
        for call, step in zip(run, run_steps, strict=True):
            alike[step].append(call)
    return {
        f"{step} ({', '.join(map(str.strip, step.choices))})"
        if step.choices
        else str(step): members
        for step, members in alike.items()
    }
