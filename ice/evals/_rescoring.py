"""Give stored answers more scores, running no recipe."""

import logging
import sqlite3
from collections.abc import Sequence

import msgspec

from ice import settings
from ice.errors import IceError, UsageError
from ice.evals._columns import by_key, column_key, missing_column
from ice.evals._expected import find_answer
from ice.evals._marking import SCORER_FAILED, mark_run
from ice.evals._pool import quiet_rows, width, work_through
from ice.evals._results import Summary, find_evaluation, read_rows, summarize
from ice.evals._scorers import Scorer, load_scorers, scorer_of
from ice.evals._scorings import Choice
from ice.store import Evaluation, Marks, Row, Store, Writer, claim_evaluation, write_marks
from ice.trace import shared_budget

logger = logging.getLogger("ice")


async def rescore(
    store: Store,
    evaluation: str,
    scorer: Choice | Sequence[Choice] | None = None,
    *,
    answer_column: str | None = None,
) -> Summary:
    """Add scores to an evaluation, all or none, and return its new totals.

    The first `scorer` becomes the main one. With none, those that it has are worked out again.
    """
    before = summarize(store, evaluation)
    found = find_evaluation(store, before.id)
    if found.status == "running":
        raise IceError(f"Evaluation {found.id} is still running. Stop it, or wait for it.")
    scorers = _choose(store, found, scorer, answer_column)
    marked: dict[str, Marks] = {}
    masked = set[str]()

    async def work(row: Row) -> None:
        run = store.run(row.run)
        calls = list(store.calls(run.id)) if any(each.needs_calls for each in scorers) else []
        error = None if (row.error or "").startswith(SCORER_FAILED) else row.error
        able = [each for each in scorers if error or each.can_repeat(run, row.data, calls)]
        marks = await mark_run(able, run, row.data, error, calls)
        if marks.error != error:
            raise IceError(f"Row {row.id}: {marks.error}. The old scores are kept.")
        # What was masked when it was stored cannot be scored anew, but its old score stands.
        stale = {each.name for each in scorers if each.scoring != found.scorers.get(each.name)}
        if stale - marks.scores.keys():
            masked.add(row.id)
        kept = {name: score for name, score in row.scores.items() if name not in stale}
        marks.scores = {each.name: None for each in scorers} | kept | marks.scores
        marks.judged = {k: run for k, run in row.judged.items() if k in kept} | marks.judged
        marks.expected = scorers[0].expected(row.data, row.args)
        marked[row.run] = marks

    def job(connection: sqlite3.Connection) -> None:
        claim_evaluation(connection, found)
        write_marks(connection, marked)

    with settings.override(traces=store.folder), quiet_rows(), shared_budget():
        for each in scorers:
            await each.check()
        await work_through(read_rows(store, found.id), work, width())
    new = {each.name: each.scoring for each in scorers}
    found.scorers, found.scorer = new | found.scorers | new, scorers[0].scoring.scorer
    await Writer.of(store.folder.absolute()).write(job)
    after = summarize(store, found.id)
    for name, old in before.scores.items():
        if old and old != after.scores[name]:
            logger.warning("The scores of %s, %.1f%%, were replaced.", name, old.mean * 100)
    if masked:
        logger.warning(
            "Rows left with no new score: %d, such as %r. Part of each was masked or cut when it"
            " was stored. Evaluate again to score them; cached replies cost nothing.",
            *(len(masked), min(masked)),
        )
    return after


def _choose(
    store: Store, found: Evaluation, given: Choice | Sequence[Choice] | None, column: str | None
) -> list[Scorer]:
    names = {name: None for row in read_rows(store, found.id) for name in row.data}
    inputs = next((row.args for row in read_rows(store, found.id, limit=1)), {})
    own = found.options.get("answer_column") or find_answer(by_key(names), inputs)
    if column and not own:
        own = found.options["answer_column"] = column
    if given or (column and not found.scorers):
        scorers = load_scorers(given or "auto", own)
    else:
        scorers = [
            scorer_of(found, name) for name in ([None] if column else found.scorers or [None])
        ]
    for scorer in scorers:
        scorer.column = scorer.column or own
        if column and column_key(column) != column_key(scorer.column or ""):
            if given and scorer.scoring.column:
                continue
            scorer.scoring = msgspec.structs.replace(scorer.scoring, column=column)
            scorer.name = f"{scorer.name.partition(',column=')[0]},column={column}"
            scorer.column = column
    for scorer in scorers:
        if scorer.column and names and column_key(scorer.column) not in by_key(names):
            raise missing_column(scorer.column, f"Evaluation {found.id}", names)
        if scorer.needs_expected and not scorer.column:
            raise UsageError(
                f"Evaluation {found.id} has no expected answers. Name their column with"
                " --answer-column."
            )
    return scorers
