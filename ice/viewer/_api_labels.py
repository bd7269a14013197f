"""The API that says what a call should have given."""

import json
from dataclasses import dataclass
from typing import Any, Literal

from fastapi import APIRouter
from msgspec import Struct

from ice import teaching
from ice.errors import UsageError
from ice.viewer._previews import preview
from ice.viewer._routing import Id, OpenStore, PlainRoute

router = APIRouter(prefix="/api", route_class=PlainRoute)


class Labelled(Struct):
    """A call's label. `expected` is a preview of its correction, if it has one."""

    call: int
    verdict: Literal["right", "wrong", "corrected"]
    expected: str


@dataclass
class LabelRequest:
    """One verdict: right or wrong, the right choice, the right result as JSON text, or none."""

    right: bool | None = None
    choose: str | None = None
    result: str | None = None
    remove: bool = False


@dataclass
class Forks:
    """Runs that are forks."""

    forks: list[str]


@router.get("/runs/{run}/labels")
def labels(store: OpenStore, run: str) -> list[Labelled]:
    """The labels on a run's calls."""
    return list(map(labelled, teaching.labels(store, run=store.run(run).id)))


@router.post("/runs/{run}/calls/{call}/label")
def label(store: OpenStore, run: str, call: Id, verdict: LabelRequest) -> None:
    """Store a label in place of any on this call, or remove it. Nothing is run."""
    if verdict.remove:
        teaching.unlabel(store, run, call)
        return
    given: dict[str, Any] = {"right": verdict.right, "choose": verdict.choose}
    if verdict.result is not None:
        try:
            given["result"] = json.loads(verdict.result)
        except (ValueError, RecursionError) as error:
            raise UsageError(f"This is not JSON; text needs its own quotes. {error}") from None
    teaching.label(store, run, call, **given)


@router.post("/labels")
def accept(store: OpenStore, accepted: Forks) -> None:
    """Accept what each fork changed, as a label on the call that it changed."""
    for fork in accepted.forks:
        teaching.label_fork(store, fork)


def labelled(label: teaching.Label) -> Labelled:
    expected = preview(label.expected) if label.verdict == "corrected" else ""
    return Labelled(label.call, label.verdict, expected)
