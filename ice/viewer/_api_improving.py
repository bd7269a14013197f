"""The API that blames and tunes from an evaluation, and runs it again with what was learnt."""

import json
from pathlib import Path

import msgspec
from fastapi import APIRouter
from msgspec.structs import replace

from ice import evals, teaching
from ice.errors import UsageError
from ice.store import Evaluation, Store, make_folder
from ice.teaching import Estimate, Tuned
from ice.viewer._previews import preview, preview_input
from ice.viewer._replies import reply_from
from ice.viewer._routing import OpenStore, OwnJobs, PlainRoute
from ice.viewer._tunings import tuning_file

router = APIRouter(prefix="/api/evaluations", route_class=PlainRoute)


class Blame(evals.Blame, kw_only=True):
    """What `ice blame` has found so far. `questions` has that of each wrong row, by its run."""

    questions: dict[str, str]


@router.get("/{id}/blame")
def blamed(store: OpenStore, id: str) -> Blame:
    """The blame report, from the forks that are stored. Nothing is run."""
    report = evals.report(store, id)
    for step in report.steps:  # A result may be long, and the page shows only its start.
        step.fixes = [replace(fix, choice=preview(fix.choice), result=None) for fix in step.fixes]
    questions = {row.run: preview_input(row.args) for row in evals.read_rows(store, id, wrong=True)}
    return reply_from(report, Blame, questions=questions)


@router.post("/{id}/blame")
def blame(store: OpenStore, jobs: OwnJobs, id: str, retry_failed: bool = False) -> None:
    """Start `ice blame`."""
    found = _own(store, id)
    jobs.ice("blame", found.id, "blame", *["--retry-failed"] * retry_failed, found.id)


@router.get("/{id}/estimate")
def estimate(store: OpenStore, id: str) -> Estimate:
    """What tuning from this evaluation would cost. Nothing is run."""
    return teaching.estimate(store, _own(store, id).id)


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
