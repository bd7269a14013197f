"""`ice eval`"""

import contextlib
import gc
import sys
from collections.abc import Iterator
from typing import Annotated, Any

from typer import Argument, Option

from ice import settings
from ice._values import is_whole
from ice.cli._evaluations import (
    Accuracy,
    AnswerColumn,
    By,
    FailUnder,
    Label,
    Output,
    Scorers,
    ShowCoverage,
    report,
)
from ice.cli._flags import Json, pairs, with_settings
from ice.cli._hints import command_line
from ice.cli._loop import run_async
from ice.cli._output import say
from ice.cli._progress import ProgressDisplay
from ice.evals import check_output, evaluate, find_evaluation
from ice.store import Store

_Count = int | None
_INHERITED = (
    *("model", "search", "search_chosen", "mode", "cache", "thinking", "tuning"),
    *("embedding_model", "reranker"),
)


@with_settings()
def command(
    recipe: Annotated[
        str | None,
        Argument(metavar="RECIPE", help="A shipped name, file.py[:function] or module:function."),
    ] = None,
    data: Annotated[
        str | None, Argument(metavar="DATA", help="A CSV, TSV, JSON, JSONL, xlsx or Parquet file.")
    ] = None,
    name: Annotated[
        str | None, Option(metavar="TEXT", help="What to call it [the recipe's name].")
    ] = None,
    arg: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="Give every row this argument.")
    ] = None,
    column: Annotated[
        list[str] | None, Option(metavar="NAME=COLUMN", help="Fill a parameter from a column.")
    ] = None,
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
    by: By = None,
    label: Label = None,
    coverage: ShowCoverage = False,
    accuracy: Accuracy = None,
    output: Output = None,
    fail_under: FailUnder = None,
    json: Json = False,
) -> None:
    """Run a recipe over a data set, and score it."""
    if output:
        check_output(output, data)
    display = ProgressDisplay("row")
    try:
        # What a recipe prints is not the result.
        with (
            settings.override(**_inherited(resume) if resume else {}),
            contextlib.redirect_stdout(sys.stderr),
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
                    scorer=scorer or ("auto" if fail_under is not None and not resume else None),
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
                    require_columns=[*(by or ()), *filter(None, [label])],
                    on_progress=display,
                )
            )
    except BaseException:
        if progress := display.latest:
            resuming = command_line(f"eval --resume {progress.id}")
            say(f"Stopped at {progress.done:,} of {progress.total:,}. Go on with: {resuming}")
        raise
    report(
        summary.id,
        as_json=json,
        by=by,
        label=label,
        coverage=coverage,
        accuracy=accuracy,
        output=output,
        fail_under=fail_under,
    )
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
