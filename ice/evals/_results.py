"""Read a stored evaluation. `evaluation` is an id, a unique prefix, a name or `last`."""

import time
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby

import msgspec

from ice._text import count
from ice._values import Plain, as_text
from ice.evals._columns import by_key, column_key, missing_column
from ice.evals._statistics import Interval, score_interval
from ice.store import Evaluation, Evaluations, Row, Store, html_table


class Summary(Evaluation, kw_only=True):
    """An evaluation and its totals so far: `n` of `total`, which count each repeat."""

    n: int
    errors: int
    wrong: int
    """Those that failed, or scored under 1."""
    declined: int
    """Those of the wrong ones that said "I don't know"."""
    score: Interval | None
    scores: dict[str, Interval | None]
    """Each score by its name. The first is `score`."""
    tokens: int
    """What the rows take, whether or not the cache served them."""
    tokens_per_row: float
    spent_tokens: int
    cost: float | None

    @property
    def counts(self) -> str:
        """How many rows there are, and what became of them, in words."""
        repeats = self.options["repeats"]
        size = count(max(self.n, self.total), "run" if repeats > 1 else "row")
        mistaken = self.wrong - self.errors - self.declined
        facts = [
            f"{self.n:,} of " * (self.n < self.total)
            + size
            + f" ({repeats} a row)" * (repeats > 1),
            *([f"{mistaken:,} wrong"] if self.declined and self.score else []),
            *([f"{self.declined:,} declined"] if self.declined else []),
            f"{self.errors:,} failed",
            f"{count(round(self.tokens_per_row), 'token')} each",
            *([f"${self.cost:,.4f}"] if self.cost else []),
        ]
        return ", ".join(facts)

    def __repr__(self) -> str:
        scores = "".join(f"{name} {score}; " for name, score in self.scores.items() if score)
        return f"<Evaluation {self.id}, {self.name}: {scores}{self.counts}>"

    def _repr_html_(self) -> str:
        rows = [(name, str(score), f"{score.n:,}") for name, score in self.scores.items() if score]
        caption = f"{self.name} ({self.id[:8]}): {self.counts}"
        return html_table(caption, ("Scorer", "Score [95%]", "Rows"), rows)


def find_evaluation(store: Store, evaluation: str) -> Evaluation:
    """Return an evaluation without working out its totals."""
    return Evaluations(store).find(evaluation)


def summarize(store: Store, evaluation: str) -> Summary:
    """Return an evaluation's totals. While it runs, they are its progress."""
    return _summary(store, find_evaluation(store, evaluation))


def list_evaluations(store: Store, limit: int | None = None) -> list[Summary]:
    """Return evaluations, newest first."""
    return [_summary(store, evaluation) for evaluation in Evaluations(store).all(limit)]


def read_rows(
    store: Store, evaluation: str, *, offset: int = 0, limit: int | None = None, wrong: bool = False
) -> Iterator[Row]:
    """Yield rows in the data set's order, or only those that failed or scored under 1."""
    id = find_evaluation(store, evaluation).id
    return Evaluations(store).rows(id, offset=offset, limit=limit, wrong=wrong)


def breakdown(store: Store, evaluation: str, column: str) -> dict[str, Interval]:
    """Return the score for each value of a column."""
    groups: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))
    for row, value in with_column(merge_repeats(read_rows(store, evaluation)), column):
        if row.score is not None:
            groups[as_text(value).strip()].append(row.score)
    return {name: score for name in sorted(groups) if (score := score_interval(groups[name]))}


def merge_repeats(rows: Iterable[Row]) -> Iterator[Row]:
    """Yield the first repeat of each row, with the mean score of them all."""
    for _, group in groupby(rows, lambda row: row.id):
        first, *rest = group
        if scores := [row.score for row in (first, *rest) if row.score is not None]:
            first.score = sum(scores) / len(scores)
        yield first


def with_column(rows: Iterable[Row], column: str) -> Iterator[tuple[Row, Plain]]:
    """Yield each row with its cell in a column, and complain at the end if none had one."""
    names: dict[str, None] = {}
    for row in rows:
        names |= dict.fromkeys(row.data)
        yield row, by_key(row.data).get(column_key(column))
    if names and column_key(column) not in map(column_key, names):
        raise missing_column(column, "The data", names)


def _summary(store: Store, evaluation: Evaluation) -> Summary:
    stored = Evaluations(store)
    totals = stored.totals(evaluation.id)
    scores = {
        name: score_interval(stored.scores(evaluation.id, name)) for name in evaluation.scorers
    }
    fields = msgspec.structs.asdict(evaluation)
    if evaluation.status == "running" and not evaluation.imported:
        # The stored time is that of earlier sittings.
        fields["seconds"] += time.time() - evaluation.updated
    return Summary(
        **fields,
        **msgspec.structs.asdict(totals),
        score=next(iter(scores.values()), None),
        scores=scores,
        tokens_per_row=totals.tokens / max(totals.n, 1),
    )
