"""Score stored answers again, running no recipe."""

import asyncio
import sqlite3
from collections.abc import Callable
from typing import Any

from ice import settings
from ice._values import Plain
from ice.errors import IceError, UsageError
from ice.evals._attempt import mark
from ice.evals._columns import by_key, column_key, is_blank, missing_column
from ice.evals._data import expected_in
from ice.evals._pool import quiet_rows, width, work_through
from ice.evals._results import Summary, find_evaluation, read_rows, summarize
from ice.evals._scorers import load_scorer, scorer_name, scorer_of
from ice.store import Row, Store, Writer, write_evaluation, write_scores
from ice.trace import shared_budget


async def rescore(
    store: Store,
    evaluation: str,
    scorer: str | Callable[..., Any] | None = None,
    *,
    answer_column: str | None = None,
) -> Summary:
    """Replace an evaluation's scores, all or none, and return its new totals."""
    found = find_evaluation(store, evaluation)
    if found.status == "running":
        raise IceError(f"Evaluation {found.id} is still running. Stop it, or wait for it.")
    if not answer_column and not (scorer and found.scorer):
        score = scorer_of(found)  # It says so if there are no expected answers.
    elif scorer or not found.scorer:
        score = load_scorer(scorer or "auto")
        found.scorer = scorer_name(scorer or "auto", settings.current().model)
    else:
        score = scorer_of(found)
    if answer_column:
        found.options["answer_column"] = answer_column
    scores: list[tuple[str, float, str | None, Plain]] = []

    async def work(row: Row) -> None:
        expected = _expected(row, answer_column) if answer_column else row.expected
        if row.status != "ok":
            scores.append((row.run, 0.0, row.error, expected))
            return
        points, error = await mark(score, row.answer, expected, row.data)
        if error:
            raise IceError(f"Row {row.id}: {error}. The old scores are kept.")
        scores.append((row.run, points, None, expected))

    def job(connection: sqlite3.Connection) -> None:
        write_scores(connection, scores)
        write_evaluation(connection, found)

    with quiet_rows(), shared_budget():
        await work_through(read_rows(store, found.id), work, width())
    await asyncio.wrap_future(Writer.of(store.folder.absolute()).submit(job))
    return summarize(store, found.id)


def _expected(row: Row, column: str) -> Plain:
    cells = by_key(row.data)
    if column_key(column) not in cells:
        raise missing_column(column, f"Row {row.id}", row.data)
    if is_blank(cell := cells[column_key(column)]) or cell == []:
        raise UsageError(f"Row {row.id} has nothing in {column!r}. Name another column.")
    return expected_in(cell)
