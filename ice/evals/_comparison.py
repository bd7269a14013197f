"""Compare two evaluations, row by row, by a score that both have."""

import dataclasses
import itertools
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from statistics import fmean

import msgspec

from ice._text import count
from ice._values import as_text, digest
from ice.errors import IceError
from ice.evals._columns import NUMBERING, by_key, column_key
from ice.evals._differences import differences
from ice.evals._expected import QUESTIONS, accepted, expected_of
from ice.evals._results import Summary, find_evaluation, read_rows, summarize
from ice.evals._scorings import are_alike
from ice.evals._statistics import Interval, difference_interval, p_value
from ice.store import Evaluation, Evaluations, Row, Store, html_table


class RowPair(msgspec.Struct):
    """One row in both. With repeats, each side has its mean score, and is a repeat that shows
    the difference."""

    id: str
    difference: float
    first: Row
    second: Row


class Comparison(msgspec.Struct):
    """The second minus the first, over the `n` rows that they share.

    Each `score` within it is the one that was compared, which `scorer` names.
    """

    first: Summary
    second: Summary
    scorer: str
    n: int
    difference: Interval
    p_value: float
    fixed: list[RowPair]
    broken: list[RowPair]
    notes: list[str]
    differences: list[str]
    """What differs between the two: arguments, settings, code, documents."""

    @property
    def verdict(self) -> str | None:
        """`better` or `worse`, if the second is so beyond chance."""
        if self.p_value >= 0.05:
            return None
        return "better" if self.difference.mean > 0 else "worse"

    def __repr__(self) -> str:
        change, p = self.difference, self.p_value
        verdict = "The difference could be chance. More rows would narrow the interval."
        return (
            f"Difference: {change.mean * 100:+.1f} points [{change.low * 100:+.1f},"
            f" {change.high * 100:+.1f}], p {'< 0.0001' if p < 1e-4 else f'= {p:.2g}'};"
            f" {len(self.fixed):,} fixed and {len(self.broken):,} broken of {self.n:,}\n"
            + (f"The second is {self.verdict}." if self.verdict else verdict)
        )

    def _repr_html_(self) -> str:
        rows = [
            (kind, pair.id, pair.first.expected, pair.first.answer, pair.second.answer)
            for kind, pairs in (("broken", self.broken), ("fixed", self.fixed))
            for pair in pairs[:10]
        ]
        caption = f"{self.first.name} → {self.second.name}, by {self.scorer}. {self!r}"
        return html_table(caption, ("", "Row", "Expected", "First", "Second"), rows)


def compare(store: Store, first: str, second: str, scorer: str | None = None) -> Comparison:
    """Say whether the second evaluation is really better than the first."""
    one, two = summarize(store, first), summarize(store, second)
    names = _shared_score(one, two, scorer)
    changes, fixed, broken = array("d"), list[RowPair](), list[RowPair]()
    for pair in pair_rows(store, one.id, two.id, scorer):
        changes.append(pair.difference)
        if abs(pair.difference) > 1e-9:
            (fixed if pair.difference > 0 else broken).append(pair)
    if not (n := len(changes)):
        raise IceError(
            f"Evaluations {one.id} and {two.id} have no row in common. Rows pair up when their"
            " ids, inputs and expected answers are the same: run both on one data set."
        )
    sizes = []
    for summary, name in zip((one, two), names, strict=True):
        summary.score, summary.scorer = summary.scores[name], summary.scorers[name].scorer
        sizes.append(summary.score.n if summary.score else 0)
    notes = []
    if max(sizes) > n:
        notes.append(
            f"It compares only the {count(n, 'row')} in common, of {sizes[0]:,} and {sizes[1]:,}."
        )
    interval, unlike = difference_interval(changes), differences(one, two)
    return Comparison(
        one, two, names[1], n, interval, p_value(changes), fixed, broken, notes, unlike
    )


def pair_rows(
    store: Store, first: str, second: str, scorer: str | None = None
) -> Iterator[RowPair]:
    """Yield the rows that have the same id, inputs and expected answer in both."""
    one, two = find_evaluation(store, first), find_evaluation(store, second)
    names = _shared_score(one, two, scorer)
    twin_of = _Twins(store, one, two)
    for id, repeats in itertools.groupby(read_rows(store, one.id), lambda row: row.id):
        if not (rows := _scored(one, names[0], repeats)):
            continue
        twins = _scored(two, names[1], twin_of(rows[0]))
        if twins and accepted(rows[0].expected) == accepted(twins[0].expected):
            means = [fmean(row.score or 0 for row in side) for side in (rows, twins)]
            sign = (means[1] > means[0]) - (means[1] < means[0])
            row = min(rows, key=lambda row: sign * (row.score or 0))
            twin = max(twins, key=lambda row: sign * (row.score or 0))
            row.score, twin.score = means
            yield RowPair(id, means[1] - means[0], row, twin)


class _Twins:
    """Finds a row's repeats in the second evaluation.

    A row's hash or number changes with edits that leave its question alone, so there inputs serve.
    """

    def __init__(self, store: Store, one: Evaluation, two: Evaluation) -> None:
        self._stored, self._one, self._two = Evaluations(store), one, two
        rows = [row for each in (one, two) for row in self._stored.rows(each.id, limit=1)]
        mapped = [name for each in (one, two) for name in each.options.get("columns", {}).values()]
        names = [*QUESTIONS, *mapped, *(name for row in rows for name in row.args)]
        self._inputs = set(map(column_key, names)).intersection(*(by_key(r.data) for r in rows))
        chosen = {column_key(each.options.get("id_column") or "#") for each in (one, two)}
        named = chosen.difference(NUMBERING) or any("id" in by_key(row.data) for row in rows)
        self._by_inputs = self._inputs and not named
        self._spare: defaultdict[str, list[str]] | None = None

    def __call__(self, row: Row) -> list[Row]:
        if (found := self._under_same_id(self._two, row)) or not self._by_inputs:
            return found
        if self._spare is None:
            self._spare = defaultdict(list)
            for other in self._stored.rows(self._two.id):
                if not (other.repeat or self._under_same_id(self._one, other)):
                    self._spare[digest(_words(other, self._inputs))].append(other.id)
        ids = self._spare[digest(_words(row, self._inputs))]
        return self._stored.repeats(self._two.id, ids.pop(0)) if ids else []

    def _under_same_id(self, evaluation: Evaluation, row: Row) -> list[Row]:
        # Two files may both number their rows from 1. Columns that fill no parameter may differ.
        found = self._stored.repeats(evaluation.id, row.id)
        return (
            found if found and _words(found[0], self._inputs) == _words(row, self._inputs) else []
        )


def _shared_score(one: Evaluation, two: Evaluation, wanted: str | None) -> tuple[str, str]:
    """Return each one's name for a score that they share, the second's main one if possible."""
    for each in (one, two):
        if not each.scorers:
            raise IceError(
                f"Evaluation {each.id} has no scores to compare. It needs rows with expected"
                " answers: see --answer-column."
            )
    alike = [
        (first, second)
        for second, first in itertools.product(two.scorers, one.scorers)
        if are_alike(one.scorers[first], two.scorers[second]) and wanted in (None, first, second)
    ]
    for first, second in alike:
        if column_key(_column(one, first) or "") == column_key(_column(two, second) or ""):
            return first, second
    if alike:
        return alike[0]
    has = [", ".join(_described(each, name) for name in each.scorers) for each in (one, two)]
    raise IceError(
        f"The evaluations share no {f'score {wanted}' if wanted else 'scorer'}, so neither can be"
        f" called better: {one.id[:8]} has {has[0]}, and {two.id[:8]} has {has[1]}. Give both the"
        " same with `ice score EVAL --scorer NAME`."
    )


def _described(evaluation: Evaluation, name: str) -> str:
    scoring = evaluation.scorers[name]
    facts = [f"code {scoring.code[:6]}" if scoring.code else scoring.scorer]
    facts += [f"rubric {digest(scoring.rubric)[:6]}"] if scoring.rubric else []
    return name if facts == [name] else f"{name} ({', '.join(facts)})"


def _column(evaluation: Evaluation, name: str) -> str | None:
    column: str | None = evaluation.options.get("answer_column")
    return evaluation.scorers[name].column or column


def _scored(evaluation: Evaluation, name: str, rows: Iterable[Row]) -> list[Row]:
    """Return the repeats that have this score, as if it were the main one."""
    column = _column(evaluation, name)
    return [
        dataclasses.replace(row, score=score, expected=expected_of(row.data, column, row.args))
        for row in rows
        if (score := row.scores.get(name)) is not None
    ]


def _words(row: Row, inputs: set[str]) -> list[list[str]]:
    cells = by_key(row.data)
    return [as_text(cells.get(key)).split() for key in sorted(inputs)]
