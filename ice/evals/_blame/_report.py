"""Work out a blame report from the stored forks. Nothing is run."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

import msgspec

from ice.evals._blame._cases import Case, Trial, cases
from ice.evals._blame._steps import Place, place_of, steps_of
from ice.evals._results import find_evaluation
from ice.store import Evaluations, Store

CAVEAT = (
    "These counts are upper bounds: a fork can be right by luck, and a step that was changed to"
    " fix these rows could break others."
)


class WrongRow(msgspec.Struct, frozen=True):
    """A row's id in the data set, and its run."""

    row: str
    run: str


class Fix(msgspec.Struct, frozen=True):
    """The run `fork` got a wrong row right, by making one call take another choice."""

    row: str
    run: str
    call: int
    choice: str
    fork: str
    score: float


class Step(msgspec.Struct):
    """A `classify` in the recipe, named after the function that makes it."""

    name: str
    path: list[str]
    choices: list[str]
    """Empty if they differ from row to row."""
    reached: int = 0
    """How many wrong rows took this step."""
    fixed: int = 0
    """How many of those another choice got right."""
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
    forks_done: int = 0
    forks_total: int = 0
    unreached: int = 0
    """Forks that changed nothing, because the recipe did not repeat itself."""
    failed: int = 0
    """Forks that raised or ran out of time, and so count as wrong."""
    tokens: int = 0
    """What the forks spent."""
    caveat: str = CAVEAT
    steps: list[Step] = []
    """The most fixed first; of equals, the earlier in the recipe."""
    raised: list[Raised] = []
    unfixed: list[WrongRow] = []
    """Rows that no other choice fixes."""
    pending: list[WrongRow] = []
    """Rows that are not fixed yet, and have forks left to run."""


def report(store: Store, evaluation: str) -> Blame:
    """Return the blame report of an evaluation, as far as its forks have been run."""
    found = find_evaluation(store, evaluation)
    result = Blame(evaluation=found.id, rows=Evaluations(store).totals(found.id).n)
    places: list[list[Place]] = []
    fixes: list[list[list[Fix]]] = []
    raised: defaultdict[tuple[str, str], list[WrongRow]] = defaultdict(list)
    for case in cases(store, found):
        row = WrongRow(case.row.id, case.row.run)
        by_call = [list(group) for _, group in groupby(case.trials, lambda trial: trial.call.id)]
        places.append([place_of(trials[0].call, case.recorded) for trials in by_call])
        fixes.append([list(_fixes(row, trials)) for trials in by_call])
        for failure in dict.fromkeys(_failures(case)):
            raised[failure].append(row)
        _count(result, row, case, fixed=any(fixes[-1]))
    result.steps = _rank(places, fixes)
    result.raised = [Raised(*failure, rows) for failure, rows in raised.items()]
    result.raised.sort(key=lambda each: -len(each.rows))
    return result


def _fixes(row: WrongRow, trials: list[Trial]) -> Iterator[Fix]:
    for trial in trials:
        if trial.fork and (score := (trial.fork.fork or {})["score"]) and score >= 1:
            yield Fix(row.row, row.run, trial.call.id, trial.choice, trial.fork.id, score)


def _count(result: Blame, row: WrongRow, case: Case, *, fixed: bool) -> None:
    forks = [trial.fork for trial in case.trials if trial.fork]
    result.wrong += 1
    result.fixed += fixed
    result.forks_done += len(forks)
    result.forks_total += len(case.trials)
    result.unreached += sum((fork.fork or {})["score"] is None for fork in forks)
    result.failed += sum(trial.failed for trial in case.trials)
    result.tokens += sum(fork.input_tokens + fork.output_tokens for fork in forks)
    if not fixed:
        (result.unfixed if len(forks) == len(case.trials) else result.pending).append(row)


def _rank(places: list[list[Place]], fixes: list[list[list[Fix]]]) -> list[Step]:
    steps: dict[Place, Step] = {}
    for row_steps, row_fixes in zip(steps_of(places), fixes, strict=True):
        in_row: defaultdict[Place, list[Fix]] = defaultdict(list)
        for place, found in zip(row_steps, row_fixes, strict=True):
            in_row[place] += found
        for place, found in in_row.items():
            step = steps.setdefault(place, Step(place.name, [*place.path], [*place.choices]))
            step.reached += 1
            step.fixed += bool(found)
            step.fixes += found
    return sorted(steps.values(), key=lambda step: -step.fixed)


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
