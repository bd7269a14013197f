"""Accuracy against coverage: how sure a recipe must be, before a person need not look."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import msgspec

from ice._values import Plain, as_text, digest
from ice.errors import UsageError
from ice.evals._answers import best, probabilities_in
from ice.evals._results import read_rows
from ice.evals._statistics import Interval, score_interval
from ice.store import Call, Row, Store

_POINTS = 100


class Point(msgspec.Struct):
    """The `n` answers whose confidence is at least `threshold`, and their share of all rows."""

    threshold: float
    n: int
    coverage: float
    accuracy: float


class Coverage(msgspec.Struct):
    """Of `n` rows, those that failed, declined or gave no confidence are always handed over."""

    n: int
    points: list[Point]
    """From the surest answers to all of them. It is empty if no row has a confidence."""
    wanted: float | None = None
    threshold: float | None = None
    """The lowest that gave the `wanted` accuracy on half of the rows, if any did."""
    checked: Interval | None = None
    """The accuracy at that threshold on the other half."""
    checked_coverage: float | None = None


class _Answer(NamedTuple):
    id: str
    confidence: float | None
    score: float


def coverage(store: Store, evaluation: str, accuracy: float | None = None) -> Coverage:
    """Return the main score at each confidence, and the threshold for a wanted `accuracy`."""
    if accuracy is not None and not 0 < accuracy <= 1:
        raise UsageError(f"The wanted accuracy is a share, such as 0.95, but it is {accuracy}.")
    answers = [
        _Answer(row.id, None if row.error or row.declined else confidence_of(store, row), row.score)
        for row in read_rows(store, evaluation)
        if row.score is not None
    ]
    points = list(_points(answers))
    found = Coverage(len(answers), points[:: -(len(points) // _POINTS + 1)][::-1], accuracy)
    if accuracy is None:
        return found
    # By a hash, so that a sorted file splits fairly and a row's repeats stay together.
    choosing = set(sorted({answer.id for answer in answers}, key=digest)[::2])
    curve = _points([answer for answer in answers if answer.id in choosing])
    if enough := [point.threshold for point in curve if point.accuracy >= accuracy - 1e-9]:
        found.threshold = threshold = min(enough)
        others = [answer for answer in answers if answer.id not in choosing]
        kept = [a for a in others if a.confidence is not None and a.confidence >= threshold]
        rows = ([a.score for a in same] for _, same in itertools.groupby(kept, lambda a: a.id))
        found.checked = score_interval(sum(scores) / len(scores) for scores in rows)
        found.checked_coverage = len(kept) / max(len(others), 1)
    return found


def confidence_of(store: Store, row: Row) -> float | None:
    """Return the confidence that a result states, or else that of the `classify` that chose it."""
    for holder in (row.details, row.answer):
        stated = holder.get("confidence") if isinstance(holder, dict) else None
        if type(stated) in (int, float):
            return float(stated)  # type: ignore[arg-type]
    odds = probabilities_of(row.answer, store.calls(row.run))
    return (odds and odds[best(odds)]) or None


def probabilities_of(answer: Plain, calls: Iterable[Call]) -> dict[str, float] | None:
    """Return an answer that is probabilities, or those of the last `classify` that chose it."""
    if odds := probabilities_in(answer):
        return odds
    parts = answer.values() if isinstance(answer, dict) else [answer]
    texts = {as_text(part).strip().casefold() for part in parts}
    texts |= {{"true": "yes", "false": "no"}.get(text, text) for text in texts}
    made = [odds for call in calls if call.choices and (odds := probabilities_in(call.result))]
    return next((odds for odds in reversed(made) if best(odds).casefold() in texts), None)


def _points(answers: Sequence[_Answer]) -> Iterator[Point]:
    sure = sorted((a.confidence, a.score) for a in answers if a.confidence is not None)
    n, total = 0, 0.0
    for threshold, same in itertools.groupby(reversed(sure), lambda pair: pair[0]):
        for _, score in same:
            n, total = n + 1, total + score
        yield Point(threshold, n, n / len(answers), total / n)
