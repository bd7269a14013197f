"""How each `classify` step fares against a column of labels."""

from collections.abc import Iterator

import msgspec

from ice._values import as_text
from ice.evals._answers import best, probabilities_in
from ice.evals._results import read_rows, with_column
from ice.store import Step, Store, same_steps, step_of

_BINS = 10


class Decision(msgspec.Struct):
    """One call of a `classify` step that had its row's label among its choices."""

    step: Step
    row: str
    run: str
    call: int
    label: str
    probabilities: dict[str, float]

    @property
    def chosen(self) -> str:
        return best(self.probabilities)


class Bin(msgspec.Struct):
    """The calls whose best choice had a probability from `low` to `high`."""

    low: float
    high: float
    n: int = 0
    confidence: float = 0.0
    accuracy: float = 0.0


class Classification(msgspec.Struct):
    """One step's decisions, summed up."""

    step: str
    matrix: dict[str, dict[str, int]]
    """By label, then by the choice that was made."""
    calibration: list[Bin]
    n: int = 0
    accuracy: float = 0.0
    brier: float = 0.0
    """The mean squared error of the probabilities, summed over the choices."""
    calibration_error: float = 0.0
    """The gap between confidence and accuracy, averaged over the calls."""


def decisions(store: Store, evaluation: str, column: str | None = None) -> Iterator[Decision]:
    """Yield decisions, row by row. With no `column`, the labels are the expected answers.

    Where a run takes one step in a loop, the first call counts.
    """
    rows = read_rows(store, evaluation)
    runs = []
    for row, cell in with_column(rows, column) if column else ((r, r.expected) for r in rows):
        calls = [
            (step, call.id, probabilities_in(call.result) or {})
            for call in store.calls(row.run)
            if call.choices and (step := step_of(call))
        ]
        runs.append((row.id, row.run, as_text(cell).strip().casefold(), calls))
    same = same_steps([[step for step, _, _ in calls] for *_, calls in runs])
    for (id, run, label, calls), steps in zip(runs, same, strict=True):
        seen = set()
        for step, (_, call, odds) in zip(steps, calls, strict=True):
            spelled = {choice.casefold(): choice for choice in odds}
            if label in spelled and step not in seen:
                seen.add(step)
                yield Decision(step, id, run, call, spelled[label], odds)


def classifications(
    store: Store, evaluation: str, column: str | None = None
) -> list[Classification]:
    """Return a report for each step that has a row's label among its choices."""
    steps: dict[Step, Classification] = {}
    for decision in decisions(store, evaluation, column):
        if decision.step not in steps:
            bins = [Bin(index / _BINS, (index + 1) / _BINS) for index in range(_BINS)]
            matrix: dict[str, dict[str, int]] = {c.strip(): {} for c in decision.step.choices}
            steps[decision.step] = Classification(str(decision.step), matrix, bins)
        _add(steps[decision.step], decision)
    for step in steps.values():
        step.matrix = {
            label: {choice: counts.get(choice, 0) for choice in step.matrix}
            for label, counts in step.matrix.items()
        }
        step.calibration = [each for each in step.calibration if each.n]
        gaps = (each.n * abs(each.confidence - each.accuracy) for each in step.calibration)
        step.calibration_error = sum(gaps) / step.n
    return list(steps.values())


def _add(step: Classification, decision: Decision) -> None:
    odds, label, chosen = decision.probabilities, decision.label, decision.chosen
    counts = step.matrix.setdefault(label, {})
    counts[chosen] = counts.get(chosen, 0) + 1
    step.matrix.setdefault(chosen, {})
    error = sum((p - (choice == label)) ** 2 for choice, p in odds.items())
    step.n += 1
    step.accuracy += ((chosen == label) - step.accuracy) / step.n
    step.brier += (error - step.brier) / step.n
    bin = step.calibration[min(int(odds[chosen] * _BINS), _BINS - 1)]
    bin.n += 1
    bin.accuracy += ((chosen == label) - bin.accuracy) / bin.n
    bin.confidence += (odds[chosen] - bin.confidence) / bin.n
