"""The API that forks a run, and compares two."""

import json
import os
from dataclasses import dataclass

from fastapi import APIRouter
from msgspec import Struct

from ice import replay
from ice.errors import UsageError
from ice.replay import CallPair, refusal
from ice.viewer._previews import MAX_TEXT
from ice.viewer._replies import Edit
from ice.viewer._routing import Id, OpenStore, OwnJobs, PlainRoute
from ice.viewer._run_views import differences, edits

MAX_PAIRS = 20_000
CONTEXT = 240

router = APIRouter(prefix="/api", route_class=PlainRoute)


class ForkOffer(Struct):
    """Why a call cannot be forked, if it cannot."""

    refusal: str | None


@dataclass
class ForkRequest:
    """One change: the choice of a `classify`, or the JSON text of a result."""

    choose: str | None = None
    result: str | None = None


class Diff(Struct):
    """Two call trees, aligned, without the insides of calls that are the same throughout."""

    notes: list[str]
    edits: list[Edit]
    first: int | None
    """The index of the pair where they first part, unless they are equal."""
    pairs: list[CallPair]
    omitted: int


@router.get("/runs/{run}/calls/{call}/fork")
def fork_offer(store: OpenStore, run: str, call: Id) -> ForkOffer:
    """Whether this call can be forked."""
    found = store.run(run)
    return ForkOffer(refusal(store, found, store.call(found.id, call)))


@router.get("/runs/{run}/calls/{call}/result")
def result_text(store: OpenStore, run: str, call: Id) -> str:
    """A call's result as JSON text to edit, which keeps the numbers that JavaScript would round."""
    return json.dumps(store.call(store.run(run).id, call).result, indent=2, ensure_ascii=False)


@router.post("/runs/{run}/calls/{call}/fork")
def fork(store: OpenStore, jobs: OwnJobs, run: str, call: Id, change: ForkRequest) -> str:
    """Start a fork in a child process, and return its run's id once that is in the store."""
    found = store.run(run)
    target = store.call(found.id, call)
    if reason := refusal(store, found, target):
        raise UsageError(reason)
    if (change.choose is None) == (change.result is None):
        raise UsageError("Give one change: a result, or a choice.")
    if change.choose is not None and change.choose not in target.choices:
        raise UsageError(f"Call {call} has no choice {change.choose!r}.")
    new = os.urandom(8).hex()
    flag = "--result=-" if change.choose is None else f"--choose={change.choose}"
    words = (flag, f"--id={new}", "--", found.id, str(call))
    jobs.ice("run", new, "fork", *words, given=change.result or "").until(lambda: store.run(new))
    return new


@router.get("/diff/{left}/{right}")
def diff(store: OpenStore, left: str, right: str) -> Diff:
    """Two runs, call by call."""
    found = replay.diff(store, left, right)
    first = None if found.first is None else found.pairs[found.first]
    shown, folded_at = [], None
    for pair in found.pairs:
        if folded_at is None or pair.depth <= folded_at:
            shown.append(pair)
            folded_at = pair.depth if pair.state == "same" and not pair.inside else None
    if len(shown) > MAX_PAIRS:
        shown = [pair for pair in shown if pair.state != "same" or pair.inside]
    for change in (change for pair in shown[:MAX_PAIRS] for change in pair.changes):
        change.words[:] = [(state, _ends(text, state)) for state, text in change.words]
    return Diff(
        notes=differences(store, store.run(found.left), store.run(found.right)),
        edits=edits(store, [found.left], [found.right]),
        first=next((index for index, pair in enumerate(shown) if pair is first), None),
        pairs=shown[:MAX_PAIRS],
        omitted=max(0, len(shown) - MAX_PAIRS),
    )


def _ends(text: str, state: str) -> str:
    kept = CONTEXT if state == "same" else MAX_TEXT // 2
    if len(text) <= 3 * kept:
        return text
    return f"{text[:kept]}\n⋯ {len(text) - 2 * kept:,} characters ⋯\n{text[-kept:]}"
