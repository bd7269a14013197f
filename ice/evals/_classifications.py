"""How each `classify` step fares against a column of labels."""

from collections.abc import Iterator

import msgspec

from ice._values import as_text
from ice.evals._results import read_rows, with_column
from ice.store import Store

_BINS = 10


class Bin(msgspec.Struct):
    """The calls whose best choice had a probability from `low` to `high`."""

    low: float
    high: float
    n: int = 0
    confidence: float = 0.0
    accuracy: float = 0.0


class Classification(msgspec.Struct):
    """One step: the function that called `classify`, with one set of choices."""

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


def classifications(store: Store, evaluation: str, column: str) -> list[Classification]:
    """Return a report for each step that has a row's label among its choices.

    Where a run takes one step several times, the first counts.
    """
    steps: dict[tuple[str, frozenset[str]], Classification] = {}
    for row, cell in with_column(read_rows(store, evaluation), column):
        seen = set()
        for name, given in _choices(store, row.run):
            probabilities = {choice.casefold(): p for choice, p in given.items()}
            key, label = (name, frozenset(probabilities)), as_text(cell).strip().casefold()
            if label not in probabilities or key in seen:
                continue
            seen.add(key)
            if key not in steps:
                bins = [Bin(index / _BINS, (index + 1) / _BINS) for index in range(_BINS)]
                steps[key] = Classification(name, {c: dict.fromkeys(given, 0) for c in given}, bins)
            _add(steps[key], probabilities, label)
    for step in steps.values():
        step.calibration = [each for each in step.calibration if each.n]
        gaps = (each.n * abs(each.confidence - each.accuracy) for each in step.calibration)
        step.calibration_error = sum(gaps) / step.n
    return list(steps.values())


def _choices(store: Store, run: str) -> Iterator[tuple[str, dict[str, float]]]:
    names: dict[int | None, str] = {}
    for call in store.calls(run):
        names[call.id] = call.name
        if call.choices and call.status == "ok":
            probabilities = call.result["probabilities"].items()
            yield names.get(call.parent, call.name), {c.strip(): p for c, p in probabilities}


def _add(step: Classification, probabilities: dict[str, float], label: str) -> None:
    best = max(probabilities, key=probabilities.__getitem__)
    spelled = {choice.casefold(): choice for choice in step.matrix}
    step.matrix[spelled[label]][spelled[best]] += 1
    error = sum((p - (choice == label)) ** 2 for choice, p in probabilities.items())
    step.n += 1
    step.accuracy += ((best == label) - step.accuracy) / step.n
    step.brier += (error - step.brier) / step.n
    bin = step.calibration[min(int(probabilities[best] * _BINS), _BINS - 1)]
    bin.n += 1
    bin.accuracy += ((best == label) - bin.accuracy) / bin.n
    bin.confidence += (probabilities[best] - bin.confidence) / bin.n
