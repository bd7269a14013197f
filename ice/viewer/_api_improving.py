"""The API that blames and tunes from an evaluation, and runs it again with what was learnt."""

import json
from dataclasses import dataclass
from pathlib import Path

import msgspec
from fastapi import APIRouter

from ice import evals, teaching
from ice.errors import UsageError
from ice.store import Evaluation, Store, make_folder
from ice.viewer._jobs import OwnJobs
from ice.viewer._previews import preview, preview_input
from ice.viewer._replies import Interval
from ice.viewer._routing import OpenStore, PlainRoute
from ice.viewer._tunings import tuning_file

router = APIRouter(prefix="/api/evaluations", route_class=PlainRoute)


@dataclass
class WrongRow:
    """A row's id in the data set, and its run."""

    row: str
    run: str


@dataclass
class Fix(WrongRow):
    """The run `fork` got the row right by another result, `choice`, which came from `source`."""

    choice: str
    fork: str
    source: str


@dataclass
class BlamedStep:
    """Of the wrong rows, so many `reached` this step, and another result `fixed` so many.

    `gain` is what is left of those once luck, and what an earlier step fixes too, are taken off.
    """

    name: str
    choices: list[str]
    reached: int
    tried: int
    fixed: int
    gain: float
    failed: int
    fixes: list[Fix]


@dataclass
class Raised:
    """A call that raised in these wrong rows."""

    name: str
    error: str
    rows: list[WrongRow]


@dataclass
class Blame:
    """What `ice blame` has found so far. `questions` has that of each wrong row, by its run."""

    wrong: int
    mend: str | None
    forks_done: int
    forks_total: int
    failed: int
    unreached: int
    caveat: str
    steps: list[BlamedStep]
    raised: list[Raised]
    unfixed: list[WrongRow]
    questions: dict[str, str]


@dataclass
class Estimate:
    """The most that tuning will spend."""

    rows: int
    calls: int
    tokens: int
    cost: float | None


@dataclass
class TunedStep:
    """What a tuning changes in one step."""

    name: str
    changes: list[str]


@dataclass
class Tuned:
    """What was learnt, and the scores on rows that it was not learnt from, if there were enough."""

    file: str
    steps: list[TunedStep]
    notes: list[str]
    before: Interval | None
    after: Interval | None
    difference: Interval | None


@router.get("/{id}/blame")
def blamed(store: OpenStore, id: str) -> Blame:
    """The blame report, from the forks that are stored. Nothing is run."""
    report = msgspec.to_builtins(evals.report(store, id))
    questions = {row.run: preview_input(row.args) for row in evals.read_rows(store, id, wrong=True)}
    found = msgspec.convert(report | {"questions": questions}, Blame)
    for fix in (fix for step in found.steps for fix in step.fixes):
        fix.choice = preview(fix.choice)
    return found


@router.post("/{id}/blame")
def blame(store: OpenStore, jobs: OwnJobs, id: str, retry_failed: bool = False) -> None:
    """Start `ice blame`."""
    found = _own(store, id)
    jobs.ice("blame", found.id, "blame", *["--retry-failed"] * retry_failed, found.id)


@router.get("/{id}/estimate")
def estimate(store: OpenStore, id: str) -> Estimate:
    """What tuning from this evaluation would cost. Nothing is run."""
    found = teaching.estimate(store, _own(store, id).id)
    return msgspec.convert(msgspec.to_builtins(found), Estimate)


@router.get("/{id}/tuning")
def tuned(store: OpenStore, id: str) -> Tuned | None:
    """What the page's latest tuning from this evaluation learnt, if there has been one."""
    file = tuning_file(store, evals.find_evaluation(store, id).id)
    return _read(file.with_suffix(".report")) or _read(file.with_suffix(".earlier"))


@router.post("/{id}/tuning")
def tune(store: OpenStore, jobs: OwnJobs, id: str) -> None:
    """Start `ice tune`, on this evaluation's recipe and data, and the store's labels."""
    found = _own(store, id)
    file = tuning_file(store, found.id)
    make_folder(store.folder, file.parent.name)
    if _read(report := file.with_suffix(".report")):  # It stands until this try has ended.
        report.replace(file.with_suffix(".earlier"))
    words = (f"--from={found.id}", f"--output={file}", "--json")
    jobs.ice("tune", found.id, "tune", *words, output=report)


@router.post("/{id}/again")
def again(store: OpenStore, jobs: OwnJobs, id: str, tuned: bool = False) -> str:
    """Evaluate today's code on the same rows, and return the new id once it is stored."""
    found = _own(store, id)
    tuning = str(tuning_file(store, found.id)) if tuned else None
    job = jobs.ask("evaluation", found.id, json.dumps({"evaluation": found.id, "tuning": tuning}))
    job.until(lambda: evals.find_evaluation(store, job.printed().decode()))
    job.subject = job.printed().decode().strip()
    return job.subject


def _read(report: Path) -> Tuned | None:
    try:
        return msgspec.json.decode(report.read_bytes(), type=Tuned)
    except (OSError, msgspec.DecodeError):  # There is none, or its job did not end.
        return None


def _own(store: Store, id: str) -> Evaluation:
    found = evals.find_evaluation(store, id)
    if found.imported:
        raise UsageError("This evaluation was imported, so the code that it names is not run here.")
    return found
