"""Replay every row of an evaluation, asking nothing of any model."""

import asyncio
import contextlib
import os
import tempfile
from collections.abc import Callable
from typing import Any

import msgspec

from ice import settings
from ice._text import shorten
from ice._values import as_text, redact
from ice.errors import UsageError
from ice.evals._attempt import attempt
from ice.evals._pool import quiet_rows
from ice.evals._results import find_evaluation, read_rows
from ice.replay import NewEffectError, RecipeFunction, Recorded, Replay, recipe_of
from ice.store import Row, Store, import_runs


class ChangedRow(msgspec.Struct):
    """A row that no longer runs as it did. `run` is its recorded run."""

    id: str
    repeat: int
    run: str
    change: str


class ReplayedRows(msgspec.Struct):
    """Of the `n` rows that were replayed, those that `changed`."""

    n: int
    changed: list[ChangedRow]
    skipped: int = 0
    """Rows that were cut short, as by a time limit, and so have nothing to be held to."""


async def replay_rows(
    evaluation: str | os.PathLike[str], /, *, recipe: str | Callable[..., Any] | None = None
) -> ReplayedRows:
    """Run a recipe's present code on each row's recorded effects, and say which rows differ.

    `evaluation` is a stored one, or the `Path` of an export of one, which needs a `recipe`.
    """
    with contextlib.ExitStack() as stack:
        if isinstance(evaluation, str):
            store = stack.enter_context(Store())
        else:
            store = stack.enter_context(Store(stack.enter_context(tempfile.TemporaryDirectory())))
            ids = (await asyncio.to_thread(import_runs, store, evaluation)).evaluations
            if len(ids) != 1:
                raise UsageError(
                    f"{evaluation} holds {len(ids)} evaluations. Give `ice export` the id of one."
                )
            [evaluation] = ids
        stack.enter_context(quiet_rows())
        done, function = ReplayedRows(0, []), None
        for row in read_rows(store, find_evaluation(store, evaluation).id):
            if is_cut_short(row):
                done.skipped += 1
                continue
            recorded = Recorded(store, row.run)
            function = function or recipe_of(recorded.run, recipe)
            done.n += 1
            if change := await change_in(row, recorded, function):
                done.changed.append(ChangedRow(row.id, row.repeat, row.run, change))
        return done


def is_cut_short(row: Row) -> bool:
    return row.status not in ("ok", "error")


async def change_in(row: Row, recorded: Recorded, function: RecipeFunction) -> str | None:
    """Say how a row now runs, on its recorded effects, if not as it did."""
    with settings.override(trace=False):
        replay = Replay(recorded, recipe=function, strict=True)
    try:
        error = await attempt(replay.recording, None)
    except NewEffectError as new:
        # Its last line says how to replay that one run, which may be in no store.
        return str(new).partition(" met ")[2].rpartition("\n")[0] or str(new)
    answer = redact(replay.recording.run.result)
    if bool(error) == (row.status == "error") and answer == row.answer:
        return None
    was = row.error if row.status == "error" else row.answer
    return (
        f"another result: {shorten(as_text(was), 200)} → {shorten(as_text(error or answer), 200)}"
    )
