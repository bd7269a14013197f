"""Runs as the page shows them: their answers, whether those are right, and how two differ."""

import contextlib
import difflib
from pathlib import Path

from msgspec.structs import asdict

from ice._values import Plain, as_text
from ice.errors import IceError
from ice.evals import score_run
from ice.replay import RESTORED_SETTINGS
from ice.store import Evaluations, PagedStore, Run
from ice.viewer._previews import Cutter, preview, preview_expected, preview_input, said
from ice.viewer._replies import (
    Edit,
    Exchange,
    RunDetail,
    RunSummary,
    Side,
    TurnLinks,
    Verdict,
    reply_from,
)
from ice.viewer._views import output

SHOWN_TURNS = 12
_MAX_FORKS_OF_FORKS = 50
_SIGNS: dict[str, Side] = {" ": "same", "-": "removed", "+": "added"}


def run_summary(store: PagedStore, run: Run) -> RunSummary:
    # A run has its arguments as given, and its first call has the defaults too.
    args = run.args or next((call.args for call in store.some_calls(run.id, [1])), {})
    result = " ".join(map(preview, _replies(run))) if run.conversation else run.result
    return reply_from(
        run,
        RunSummary,
        input=preview_input(args),
        output=output(run, result),
        forked=run.fork is not None,
        imported=bool(run.imported),
        verdict=verdict(store, run),
        change=_change(store, run),
    )


def run_detail(store: PagedStore, run: Run, *, alone: bool = False) -> RunDetail:
    """`alone` leaves out all that tells of other runs."""
    detail = RunDetail(
        **asdict(run_summary(store, run)),
        last_seen=store.last_seen(run) if run.status == "died" else run.ended or run.started,
        turn=None,
        exchanges=[_exchange(run)] if run.conversation else [],
        details=Cutter(whole=True)(run.details or {}),
        forks=[],
    )
    if alone:
        detail.verdict = None
        return detail
    detail.forks = [run_summary(store, fork) for fork in store.find_runs(origin=run.id)[0]]
    if run.conversation:
        turns = store.turns(run.conversation)
        at = turns.index(run.id)
        previous, following = [None, *turns][at], [*turns, None][at + 1]
        detail.turn = TurnLinks(at + 1, len(turns), previous, following)
        detail.exchanges[:0] = [_exchange(store.run(id)) for id in turns[:at][-SHOWN_TURNS:]]
    return detail


def verdict(store: PagedStore, run: Run) -> Verdict | None:
    """Return how a run scores on the row that it, or the run that it forks, was made for."""
    source = run
    with contextlib.suppress(IceError):  # Its origin has been pruned.
        for _ in range(_MAX_FORKS_OF_FORKS):
            if store.row_of(source.id) or not source.origin:
                break
            source = store.run(source.origin)
    if not (found := store.row_of(source.id)) or source.args != run.args:
        return None
    evaluation = Evaluations(store).find(found[0])
    row = next(row for row in Evaluations(store).repeats(*found[:2]) if row.run == source.id)
    score = row.score
    if source is not run and row.score is not None:
        score = 0.0 if run.status == "error" else None
        if run.status == "ok":
            score = score_run(evaluation, row, run)
        if score is None:  # Its scorer runs code or a model, so only blame can have scored it.
            same = run.status == row.status == "ok" and run.result == row.answer
            score = row.score if same else (run.fork or {}).get("score")
    return Verdict(evaluation.id, evaluation.name, row.id, preview_expected(row.expected), score)


def differences(store: PagedStore, first: Run, second: Run) -> list[str]:
    """Say what, besides a fork's own change, may account for two runs being unlike."""
    notes = []
    for name in RESTORED_SETTINGS:
        one, two = (as_text(run.settings.get(name) or "none") for run in (first, second))
        if one != two and name in first.settings and name != "search_chosen":
            values = "" if name == "tuning" else f": {preview(one)}, then {preview(two)}"
            notes.append(f"The {name.replace('_', ' ')} differs{values}.")
    edited = [edit.name for edit in edits(store, [first.id], [second.id])]
    file = Path(str(first.recipe).rpartition(":")[0])
    if edited:
        notes.append(f"The code changed between these runs, in {', '.join(edited)}.")
    elif first.recipe == second.recipe and not first.imported and file.is_file():
        # A prompt kept in a constant is in no function's source.
        start, end = sorted((first.started, second.started))
        if start < file.stat().st_mtime < end:
            notes.append(f"The code changed between these runs, in {file.name}.")
    return notes


def edits(store: PagedStore, before: list[str], after: list[str]) -> list[Edit]:
    """Return the functions that both sets of runs called, and whose source differs."""
    earlier = [each for run in before for each in store.functions_of(run)]
    old = {(each.file, each.name): each.source or "" for each in earlier}
    known = {(each.file, each.name, each.source or "") for each in earlier}
    later = (each for run in after for each in store.functions_of(run))
    new = {(each.file, each.name): each.source or "" for each in later}
    found = []
    for (file, name), source in new.items():
        if (file, name) in old and (file, name, source) not in known:
            lines = difflib.ndiff(old[file, name].splitlines(True), source.splitlines(True))
            found.append(
                Edit(name, [(_SIGNS[line[0]], line[2:]) for line in lines if line[0] in _SIGNS])
            )
    return found


def _change(store: PagedStore, run: Run) -> str:
    if not run.fork or not isinstance(id := run.fork.get("call"), int):
        return ""
    call = next(store.some_calls(run.origin or "", [id]), None)
    value = preview(run.fork.get("choose", run.fork.get("result")), 80)
    return f"{call.step or call.name} = {value}" if call else f"call {id} = {value}"


def _exchange(run: Run) -> Exchange:
    cut = Cutter(whole=False)
    return Exchange(run.id, cut(said(next(iter(run.args.values()), None))), cut(_replies(run)))


def _replies(run: Run) -> list[Plain]:
    if run.result is None:
        return []
    return run.result if isinstance(run.result, list) else [run.result]
