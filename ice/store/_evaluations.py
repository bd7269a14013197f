"""Read and write evaluations and their rows. The schema explains the fields."""

import sqlite3
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec

from ice._values import Plain, dumps, loads, redact, without_secrets
from ice.errors import IceError
from ice.store import _rows
from ice.store._database import upsert
from ice.store._liveness import status_now
from ice.store._reader import Store
from ice.store._records import Call, Function, Run, Status
from ice.store._texts import value_reader


class Scoring(msgspec.Struct, frozen=True, omit_defaults=True):
    """How one score is made."""

    scorer: str
    """What loads it from any folder: `f1`, `judge:MODEL` or `/file.py:function`."""
    column: str | None = None
    """Holds what is expected, unless the evaluation's own answer column does."""
    step: str | None = None
    field: str | None = None
    rubric: str | None = None
    code: str | None = None
    """A hash of the user's function."""


class Evaluation(msgspec.Struct, kw_only=True):
    """One recipe, run over one data set."""

    id: str
    name: str
    status: Status = "running"
    started: float
    ended: float | None = None
    recipe: str | None
    data: str | None
    scorer: str | None
    total: int = 0
    options: dict[str, Plain]
    settings: dict[str, Plain]
    code: dict[str, str]
    changes: list[str] = []
    error: str | None = None
    folder: str
    process: str | None = None
    imported: bool = False
    function: str = ""
    scorers: dict[str, Scoring] = {}
    reads: dict[str, str] = {}
    seconds: float = 0.0
    updated: float = 0.0


@dataclass(slots=True)  # Which pandas takes as a record.
class Row:
    """One repeat of one row. `status`, `seconds`, `answer`, `args` and `details` are its run's."""

    id: str
    repeat: int
    position: int
    run: str
    status: Status
    score: float | None
    tokens: int
    seconds: float
    error: str | None
    expected: Plain
    answer: Plain
    args: dict[str, Plain]
    data: dict[str, Plain]
    scores: dict[str, float | None] = field(default_factory=dict)
    judged: dict[str, str] = field(default_factory=dict)
    declined: bool = False
    details: dict[str, Plain] | None = None


class Marks(msgspec.Struct):
    """All that scoring says of a row. The first score is the main one, and has `expected`."""

    scores: dict[str, float | None] = {}
    judged: dict[str, str] = {}
    expected: Plain = None
    declined: bool = False
    error: str | None = None

    @property
    def score(self) -> float | None:
        return next(iter(self.scores.values()), None)


class NewRow(msgspec.Struct):
    """A row as it is written."""

    evaluation: str
    id: str
    repeat: int
    position: int
    run: str
    marks: Marks
    data: dict[str, Plain]


class Totals(msgspec.Struct):
    """Sums over the stored rows. `spent_tokens` and `cost` leave out cache hits."""

    n: int = 0
    errors: int = 0
    wrong: int = 0
    declined: int = 0
    tokens: int = 0
    spent_tokens: int = 0
    cost: float | None = 0.0


class Trace(msgspec.Struct):
    """A whole run, on its way from one store to another."""

    run: Run
    functions: list[Function]
    calls: list[Call]


_JSON = ("options", "settings", "code", "changes", "scorers", "reads")
_FIELDS = Evaluation.__struct_fields__
# A row's repeats keep one position, even if the file was reordered between them.
_WRITE_ROW = """
REPLACE INTO evaluation_rows
    (evaluation, id, repeat, position, run, data, score, scores, judged, expected, declined, error,
     tokens)
VALUES (
    ?1, ?2, ?3,
    coalesce((SELECT position FROM evaluation_rows WHERE evaluation = ?1 AND id = ?2), ?4),
    ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12,
    (SELECT total(input_tokens) + total(output_tokens) FROM calls WHERE run = ?5)
)"""
_ROWS = "evaluation_rows AS r JOIN runs ON runs.id = r.run WHERE r.evaluation = ?"
_NEWEST_NAMED = "WHERE name = ? ORDER BY started DESC LIMIT 1"
_WRONG = "(r.score < 1 OR r.error IS NOT NULL)"


class Evaluations:
    """The evaluations in a store. Only `find` takes a prefix or `last`; the rest take an id."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._select = store._select

    def all(self, limit: int | None = None) -> list[Evaluation]:
        """Return evaluations, newest first."""
        return self._evaluations("ORDER BY started DESC LIMIT ?", -1 if limit is None else limit)

    def find(self, reference: str) -> Evaluation:
        """Return the newest evaluation of this name, or for `last`; or else go by its id."""
        prefix = reference.strip().lower()
        if prefix == "last":
            found = self.all(limit=1)
        elif not (found := self._evaluations(_NEWEST_NAMED, reference)):
            found = self._evaluations("WHERE id >= ? AND id < ? LIMIT 2", prefix, prefix + "~")
        if not (prefix and found):
            raise IceError(
                f"There is no evaluation {reference!r} in {self._store.folder}."
                " `ice evals` lists them."
            )
        if len(found) > 1:
            raise IceError(f"More than one evaluation starts with {reference!r}. Give more of it.")
        return found[0]

    def rows(
        self, id: str, *, offset: int = 0, limit: int | None = None, wrong: bool = False
    ) -> Iterator[Row]:
        """Yield rows in the data set's order, or only those that failed or scored under 1."""
        clause = f"{f'AND {_WRONG}' * wrong} ORDER BY r.position, r.id, r.repeat LIMIT ? OFFSET ?"
        return self._rows(clause, id, -1 if limit is None else limit, offset)

    def repeats(self, id: str, row: str) -> list[Row]:
        """Return the stored repeats of one row."""
        return list(self._rows("AND r.id = ? ORDER BY r.repeat", id, row))

    def totals(self, id: str) -> Totals:
        query = (
            f"count(*), count(r.error), total({_WRONG}),"
            " total(declined AND r.error IS NULL AND coalesce(r.score, 0) < 1), total(r.tokens),"
            f" total(input_tokens + output_tokens), total(cost), count(cost) FROM {_ROWS}"
        )
        for n, errors, wrong, declined, tokens, spent, cost, priced in self._select(query, id):
            known = cost if priced == n else None
            return Totals(n, errors, int(wrong), int(declined), int(tokens), int(spent), known)
        return Totals()

    def scores(self, id: str, name: str) -> Iterator[float]:
        """Yield the mean, over its repeats, of each row that has the score of this name."""
        query = (
            "avg(value) FROM evaluation_rows AS r, json_each(scores)"
            " WHERE evaluation = ? AND key = ? AND value >= 0 GROUP BY r.id"
        )
        return (score for (score,) in self._select(query, id, name))

    def _evaluations(self, clause: str, *values: object) -> list[Evaluation]:
        found = []
        for cells in self._select(f"{', '.join(_FIELDS)} FROM evaluations {clause}", *values):
            fields = dict(zip(_FIELDS, cells, strict=True))
            fields |= {name: loads(fields[name]) for name in _JSON}
            fields["status"] = status_now(self._store.folder, fields["status"], fields["process"])
            fields["scorers"] = msgspec.convert(fields["scorers"], dict[str, Scoring])
            fields["imported"] = bool(fields["imported"])
            found.append(Evaluation(**fields))
        return found

    def _rows(self, clause: str, *values: object) -> Iterator[Row]:
        query = (
            "r.id, r.repeat, r.position, r.run, status, r.score, r.tokens, ended - started,"
            " r.error, r.expected, result, args, r.data, scores, judged, declined, details"
            f" FROM {_ROWS} {clause}"
        )
        if connection := self._store.connection:
            read_value = value_reader(connection)
            for cells in self._select(query, *values):
                expected, result, args, data, scores, judged, declined, details = cells[9:]
                answer, args, details = map(read_value, (result, args, details))
                more = (loads(data), loads(scores), loads(judged), bool(declined), details)
                cells = [*cells[:9], expected and loads(expected), answer, args, *more]
                yield Row(*cells)


def read_trace(store: Store, id: str) -> Trace:
    calls = list(store.calls(id))
    functions = [store.function(each) for each in {call.function for call in calls}]
    return Trace(store.run(id), functions, calls)


# What follows runs as a job of the `Writer`, within its transaction.


def write_evaluation(connection: sqlite3.Connection, evaluation: Evaluation) -> None:
    evaluation.updated = time.time()
    fields = msgspec.structs.asdict(evaluation)
    # One at a time, or a score that is called `has_password` would be taken for a secret.
    scorers = {name: redact(msgspec.to_builtins(each)) for name, each in evaluation.scorers.items()}
    fields |= {
        name: dumps(scorers if name == "scorers" else redact(fields[name])) for name in _JSON
    }
    fields["error"] = redact(evaluation.error)
    upsert(connection, "evaluations", _FIELDS, [[*fields.values()]])


def claim_evaluation(connection: sqlite3.Connection, evaluation: Evaluation) -> None:
    """Write an evaluation that was read earlier, unless someone else has written it since."""
    query = "SELECT updated FROM evaluations WHERE id = ?"
    if (stored := connection.execute(query, (evaluation.id,)).fetchone()) is None:
        raise IceError(f"Evaluation {evaluation.id} has just been deleted. Start a new one.")
    if stored[0] != evaluation.updated:
        raise IceError(
            f"Evaluation {evaluation.id} is still running, or has just been changed, in another"
            " process. Wait for that, and try again."
        )
    write_evaluation(connection, evaluation)


def write_row(connection: sqlite3.Connection, row: NewRow) -> None:
    """Store a row whose run has been written, in place of any earlier try."""
    place = (row.evaluation, row.id, row.repeat, row.position, row.run)
    connection.execute(_WRITE_ROW, (*place, dumps(without_secrets(row.data)), *_cells(row.marks)))


def write_marks(connection: sqlite3.Connection, marked: Mapping[str, Marks]) -> None:
    """Give the row of each run new scores."""
    connection.executemany(
        "UPDATE evaluation_rows SET (score, scores, judged, expected, declined, error)"
        " = (?, ?, ?, ?, ?, ?) WHERE run = ?",
        ((*_cells(marks), run) for run, marks in marked.items()),
    )


def write_trace(connection: sqlite3.Connection, trace: Trace) -> None:
    _rows.write(connection, [trace.run], trace.functions, trace.calls)


def delete_run(connection: sqlite3.Connection, id: str) -> None:
    """Forget a run that a worker has sent on. Its long texts stay, for later rows to share."""
    for table in ("calls", "run_texts"):
        connection.execute(f"DELETE FROM {table} WHERE run = ?", (id,))
    connection.execute("DELETE FROM runs WHERE id = ?", (id,))


def _cells(marks: Marks) -> tuple[Any, ...]:
    # Writing the run has just looked for keys, which is too slow to do again for each row.
    expected = None if marks.expected is None else dumps(without_secrets(marks.expected))
    scores = marks.score, dumps(marks.scores), dumps(marks.judged)
    return *scores, expected, marks.declined, without_secrets(marks.error)
