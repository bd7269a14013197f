"""`ice eval`"""

import contextlib
import gc
from collections.abc import Iterator
from typing import Annotated, Any

from typer import Argument, Option

from ice import settings
from ice._values import is_whole
from ice.cli._evaluations import (
    AnswerColumn,
    Arguments,
    Columns,
    Scorers,
    report,
)
from ice.cli._flags import RECIPE, pairs, with_flags_of, with_settings
from ice.cli._hints import command_line
from ice.cli._loop import run_async
from ice.cli._output import printing_aside, say
from ice.cli._progress import ProgressDisplay
from ice.evals import check_output, evaluate, find_evaluation
from ice.store import Store

_Count = int | None
_INHERITED = (
    *("model", "search", "search_chosen", "mode", "cache", "thinking", "tuning"),
    *("embedding_model", "reranker"),
)


@with_settings()
@with_flags_of(report)
def command(
    recipe: Annotated[str | None, RECIPE] = None,
    data: Annotated[
        str | None, Argument(metavar="DATA", help="A CSV, TSV, JSON, JSONL, xlsx or Parquet file.")
    ] = None,
    name: Annotated[
        str | None, Option(metavar="TEXT", help="What to call it [the recipe's name].")
    ] = None,
    arg: Arguments = None,
    column: Columns = None,
    answer_column: AnswerColumn = None,
    id_column: Annotated[str | None, Option(metavar="COLUMN", help="Holds the rows' ids.")] = None,
    scorer: Scorers = None,
    limit: Annotated[_Count, Option(metavar="N", help="Run the first N rows.")] = None,
    sample: Annotated[_Count, Option(metavar="N", help="Run N rows, drawn by --seed.")] = None,
    seed: Annotated[_Count, Option(metavar="N", help="Decides the sample [0].")] = None,
    repeats: Annotated[_Count, Option(metavar="N", help="Run each row N times [1].")] = None,
    concurrency: Annotated[
        _Count, Option(metavar="N", help="Rows, and requests, at once [what the model can take].")
    ] = None,
    timeout: Annotated[
        float | None, Option(metavar="SECONDS", help="Fail a row that takes longer [no limit].")
    ] = None,
    resume: Annotated[
        str | None, Option(metavar="EVAL", help="Run the rows that an evaluation lacks.")
    ] = None,
    retry_failed: Annotated[
        bool, Option("--retry-failed", help="With --resume, run its failed rows too.")
    ] = False,
    allow_changes: Annotated[
        bool, Option("--allow-changes", help="Resume although code, settings or rows differ.")
    ] = False,
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="A Dask scheduler, or local:N for N workers.")
    ] = None,
    **shown: Any,
) -> None:
    """Run a recipe over a data set, and score it."""
    if shown["output"]:
        check_output(shown["output"], data)
    needs_score = shown["fail_under"] is not None and not resume
    display = ProgressDisplay("row")
    try:
        with (
            settings.override(**_inherited(resume) if resume else {}),
            printing_aside(),
            _collecting_seldom(),
            display,
        ):
            summary = run_async(
                evaluate(
                    recipe,
                    data,
                    name=name,
                    args=pairs("--arg", arg),
                    columns=pairs("--column", column),
                    answer_column=answer_column,
                    id_column=id_column,
                    scorer=scorer or ("auto" if needs_score else None),
                    limit=limit,
                    sample=sample,
                    seed=seed,
                    repeats=repeats,
                    timeout=timeout,
                    concurrency=concurrency,
                    resume=resume,
                    retry_failed=retry_failed,
                    allow_changes=allow_changes,
                    cluster=cluster,
                    require_columns=[*(shown["by"] or ()), *filter(None, [shown["label"]])],
                    on_progress=display,
                )
            )
    except BaseException:
        if progress := display.latest:
            resuming = command_line(f"eval --resume {progress.id}")
            say(f"Stopped at {progress.done:,} of {progress.total:,}. Go on with: {resuming}")
        raise
    report(summary.id, **shown)
    if summary.wrong:
        say(f"Wrong rows: {command_line(f'report {summary.id} --wrong')}")


@contextlib.contextmanager
def _collecting_seldom() -> Iterator[None]:
    """Spare the garbage collector from going over the rows in flight again and again."""
    usual = gc.get_threshold()
    gc.set_threshold(10_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def _inherited(reference: str) -> dict[str, Any]:
    """Return the evaluation's own settings, where no flag or variable says otherwise."""
    with Store() as store:
        found = find_evaluation(store, reference)
    stored = {} if found.imported else found.settings  # An imported one is about to be refused.
    return {
        name: stored.get(name)
        for name in _INHERITED
        if settings.origin(name) == "default" and is_whole(stored.get(name))
    }
