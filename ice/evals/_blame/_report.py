"""Work out a blame report from the stored forks. Nothing is run."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import msgspec

from ice._values import Plain, as_text
from ice.evals._blame._cases import Case, cases, sources_for
from ice.evals._blame._searches import is_search
from ice.evals._blame._trials import Source, Sources, Trial
from ice.evals._results import find_evaluation
from ice.store import Call, Evaluations, Step, Store, is_declared, same_steps, step_of

CAVEAT = (
    "These counts are upper bounds: only wrong rows are forked, and a step that was changed to fix"
    " them could break others."
)


class WrongRow(msgspec.Struct, frozen=True):
    """A row's id in the data set, and its run."""

    row: str
    run: str


class Fix(msgspec.Struct, frozen=True):
    """The run `fork` got a wrong row right, by giving one call another result."""

    row: str
    run: str
    call: int
    choice: str
    """The result, as text."""
    fork: str
    score: float
    source: Source
    result: Plain


class BlamedStep(msgspec.Struct):
    """What other results of one step did for the wrong rows."""

    name: str
    effect: str
    """`classify`, `write`, `retrieve`...; empty for a function's own result."""
    choices: list[str]
    """Empty if it has none, or if they differ from row to row."""
    reached: int = 0
    """How many wrong rows took this step."""
    tried: int = 0
    """How many of those had another result to try."""
    fixed: int = 0
    """How many of those another result got right."""
    gain: float = 0.0
    """`fixed`, less what luck would fix, and less the rows that an earlier step fixes too."""
    failed: int = 0
    """Its forks that raised or ran out of time."""
    fixes: list[Fix] = []


class Raised(msgspec.Struct, frozen=True):
    """A call that raised in these wrong rows, whether or not the recipe went on."""

    name: str
    error: str
    rows: list[WrongRow]


class Blame(msgspec.Struct, kw_only=True):
    """What blame has found so far. Each repeat of a row counts as a row."""

    evaluation: str
    rows: int
    wrong: int = 0
    fixed: int = 0
    """Wrong rows that some fork gets right."""
    mend: str | None = None
    """The step to mend first, unless none does better than luck."""
    forks_done: int = 0
    forks_total: int = 0
    unreached: int = 0
    """Forks that changed nothing, because the recipe did not repeat itself."""
    failed: int = 0
    """Forks that raised or ran out of time, and so count as wrong."""
    tokens: int = 0
    """What the forks spent."""
    caveat: str = CAVEAT
    steps: list[BlamedStep] = []
    """The most gain first, then the most fixed, then the earlier in the recipe."""
    raised: list[Raised] = []
    unfixed: list[WrongRow] = []
    """Rows that no other result fixes."""
    pending: list[WrongRow] = []
    """Rows that are not fixed yet, and have forks left to run."""


@dataclass
class _Visit:
    """What came of one row's forks at one call, or at one step."""

    step: Step
    effect: str
    declared: bool
    trials: int = 0
    failed: int = 0
    fixes: list[Fix] = field(default_factory=list)
    guesses: set[str] = field(default_factory=set)
    """The other answers that blind forks led to."""


def report(store: Store, evaluation: str, sources: Sources | None = None) -> Blame:
    """Return the blame report of an evaluation, as far as its forks have been run."""
    found = find_evaluation(store, evaluation)
    expected = Counter(_answer(row.expected) for row in Evaluations(store).rows(found.id))
    result = Blame(evaluation=found.id, rows=expected.total())
    rows: list[tuple[list[_Visit], str, str]] = []
    raised: defaultdict[tuple[str, str], list[WrongRow]] = defaultdict(list)
    for case in cases(store, found, sources or sources_for(store, found)):
        row = WrongRow(case.row.id, case.row.run)
        rows.append((_visits(case), _answer(case.row.answer), _answer(case.row.expected)))
        for failure in dict.fromkeys(_failures(case)):
            raised[failure].append(row)
        _count(result, row, case)
    result.steps = _rank(rows, expected)
    result.mend = next((step.name for step in result.steps if step.gain >= 0.5), None)
    result.raised = [Raised(*failure, wrong) for failure, wrong in raised.items()]
    result.raised.sort(key=lambda each: -len(each.rows))
    return result


def _answer(value: Plain) -> str:
    """Return what equal answers share. Of several accepted ones, the first stands for them all."""
    return as_text(value[0] if isinstance(value, list) and value else value).strip(" .").casefold()


def _visits(case: Case) -> list[_Visit]:
    """Return a visit for each call that could be to blame, in order."""
    recorded, row = case.recorded, case.row
    visits = {
        call.id: _visit(call)
        for call in recorded.calls.values()
        if call.step and call.kind in ("model", "search") and call.name not in ("embed", "rerank")
    }
    for trial in case.trials:
        # A function that does nothing but make one effect is that effect's step.
        children = recorded.children.get(trial.call.id, [])
        call = children[0] if len(children) == 1 and children[0].id in visits else trial.call
        visit = visits.setdefault(call.id, _visit(call))
        visit.trials += 1
        visit.failed += trial.failed
        if trial.fork and trial.blind and trial.fork.status == "ok":
            visit.guesses.add(_answer(row.expected if trial.fixed else trial.fork.result))
        if trial.fixed:
            visit.fixes.append(_fix(case, trial))
    # A function's result comes after those of the calls within it.
    last = {id: max(each.id for each in recorded.subtree(recorded.calls[id])) for id in visits}
    return [visits[id] for id in sorted(visits, key=lambda id: (last[id], -id))]


def _visit(call: Call) -> _Visit:
    effect = call.name if call.kind else ""
    return _Visit(step_of(call) or Step(call.name), effect, is_declared(call))


def _fix(case: Case, trial: Trial) -> Fix:
    note = trial.note
    result = note.get("choose", note.get("result"))
    place = case.row.id, case.row.run, trial.call.id
    fork = trial.fork.id if trial.fork else ""
    text = "no answer" if result is None else as_text(result)
    if trial.source == "answer" and is_search(trial.call):
        text = trial.result[0]["text"]
    return Fix(*place, text, fork, note["score"], trial.source, result)


def _count(result: Blame, row: WrongRow, case: Case) -> None:
    done = [trial for trial in case.trials if trial.fork]
    fixed = any(trial.fixed for trial in done)
    result.wrong += 1
    result.fixed += fixed
    result.forks_done += len(done)
    result.forks_total += len(case.trials)
    result.unreached += sum(trial.note["score"] is None for trial in done)
    result.failed += sum(trial.failed for trial in done)
    result.tokens += sum(t.fork.input_tokens + t.fork.output_tokens for t in done if t.fork)
    if not fixed:
        (result.unfixed if len(done) == len(case.trials) else result.pending).append(row)


def _rank(rows: list[tuple[list[_Visit], str, str]], expected: Counter[str]) -> list[BlamedStep]:
    steps: dict[Step, BlamedStep] = {}
    shared = same_steps([[visit.step for visit in visits] for visits, _, _ in rows])
    total = expected.total()
    for row_steps, (visits, gave, wanted) in zip(shared, rows, strict=True):
        in_row: defaultdict[Step, list[_Visit]] = defaultdict(list)
        for step, visit in zip(row_steps, visits, strict=True):
            # However often a declared step is called, there is one prompt to mend.
            in_row[step._replace(number=0) if visit.declared else step].append(visit)
        unexplained = 1.0
        for step, alike in in_row.items():
            steps.setdefault(step, BlamedStep(str(step), alike[0].effect, [*step.choices]))
        # Being told the answer rescues any fault, so that explains only what is left.
        for step, alike in sorted(in_row.items(), key=lambda pair: _was_told(pair[1])):
            blamed = steps[step]
            fixes = [fix for visit in alike for fix in visit.fixes]
            blamed.reached += 1
            blamed.tried += any(visit.trials for visit in alike)
            blamed.failed += sum(visit.failed for visit in alike)
            blamed.fixed += bool(fixes)
            blamed.fixes += fixes
            # Luck is how often these guesses would have been right for another row with this one's
            # wrong answer. Where the answers are yes and no, that is always.
            guesses = {guess for visit in alike for guess in visit.guesses} - {gave}
            hits = sum(expected[guess] for guess in guesses) - (wanted in guesses)
            luck = hits / max(1, total - expected[gave] - (wanted != gave))
            if any(fix.source not in ("choice", "sample") for fix in fixes):
                luck = 0.0
            blamed.gain += unexplained * (bool(fixes) - luck)
            unexplained *= luck if fixes else 1
    for blamed in steps.values():
        blamed.gain = round(max(0.0, blamed.gain), 1)
    return sorted(steps.values(), key=lambda step: (-step.gain, -step.fixed))


def _was_told(visits: list[_Visit]) -> bool:
    return {fix.source for visit in visits for fix in visit.fixes} == {"answer"}


def _failures(case: Case) -> Iterator[tuple[str, str]]:
    """Yield the calls where errors began, not those that the errors passed through."""
    recorded = case.recorded
    for call in recorded.calls.values():
        if call.error and not any(child.error for child in recorded.children.get(call.id, ())):
            parent = recorded.calls.get(call.parent or 0)
            name = f"{call.name} in {parent.name}" if call.kind and parent else call.name
            yield name, call.error["type"]
    if case.row.error and case.row.status != "error":  # It ran out of time, or its scorer failed.
        yield recorded.run.name, case.row.error
