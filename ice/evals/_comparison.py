"""Compare two evaluations, row by row."""

from array import array
from collections.abc import Iterator

import msgspec

from ice._values import as_text
from ice.errors import IceError
from ice.evals._columns import by_key
from ice.evals._results import Summary, find_evaluation, merge_repeats, read_rows, summarize
from ice.evals._scorers import accepted
from ice.evals._statistics import Interval, difference_interval, p_value
from ice.store import Evaluations, Row, Store


class RowPair(msgspec.Struct):
    """One row in both. With repeats, each side is the first repeat with the mean score."""

    id: str
    difference: float
    first: Row
    second: Row


class Comparison(msgspec.Struct):
    """The second minus the first, over the `n` rows that they share."""

    first: Summary
    second: Summary
    n: int
    difference: Interval
    p_value: float
    fixed: list[RowPair]
    broken: list[RowPair]
    notes: list[str]


def pair_rows(store: Store, first: str, second: str) -> Iterator[RowPair]:
    """Yield the rows that have the same id, inputs and expected answer in both."""
    other = find_evaluation(store, second).id
    for row in merge_repeats(read_rows(store, first)):
        for twin in merge_repeats(Evaluations(store).repeats(other, row.id)):
            if _same_question(row, twin):
                yield RowPair(row.id, (twin.score or 0) - (row.score or 0), row, twin)


def compare(store: Store, first: str, second: str) -> Comparison:
    """Say whether the second evaluation is really better than the first."""
    one, two = summarize(store, first), summarize(store, second)
    if one.score is None or two.score is None:
        raise IceError(
            f"Evaluation {(two if one.score else one).id} has no scores to compare. It needs rows"
            " with expected answers: see --answer-column."
        )
    differences, fixed, broken = array("d"), list[RowPair](), list[RowPair]()
    for pair in pair_rows(store, one.id, two.id):
        differences.append(pair.difference)
        if abs(pair.difference) > 1e-9:
            (fixed if pair.difference > 0 else broken).append(pair)
    if not (n := len(differences)):
        raise IceError(
            f"Evaluations {one.id} and {two.id} have no row in common. Rows pair up when their"
            " ids, inputs and expected answers are the same: run both on one data set."
        )
    notes = []
    if max(one.score.n, two.score.n) > n:
        notes.append(
            f"Only the {n:,} rows in common are compared, of {one.score.n:,} and {two.score.n:,}."
        )
    if one.scorer != two.scorer:
        notes.append(
            f"The scorers differ ({one.scorer} and {two.scorer}). `ice score` makes them alike."
        )
    interval = difference_interval(differences)
    return Comparison(one, two, n, interval, p_value(differences), fixed, broken, notes)


def _same_question(one: Row, two: Row) -> bool:
    # Two files may both number their rows from 1. Columns that fill no parameter may differ.
    first, second = by_key(one.data), by_key(two.data)
    inputs = {*by_key(one.args), *by_key(two.args), "input"} & first.keys() & second.keys()
    return accepted(one.expected) == accepted(two.expected) and all(
        as_text(first[key]).split() == as_text(second[key]).split() for key in inputs
    )
