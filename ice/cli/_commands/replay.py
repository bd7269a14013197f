"""`ice replay`"""

import contextlib
import textwrap
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ice._text import count, printable
from ice.cli._flags import Json, with_settings
from ice.cli._loop import run_async
from ice.cli._output import SHOWN_ROWS, preview, print_json, printing_aside, say
from ice.cli._replaying import NamedRecipe, NewId, Strict, run_replay
from ice.errors import IceError, UsageError
from ice.store import Evaluations, Store


@with_settings()
def command(
    run: Annotated[
        str,
        Argument(
            metavar="RUN", help="An id, a unique prefix or `last`; an evaluation, or its export."
        ),
    ] = "last",
    strict: Strict = False,
    retry_failed: Annotated[
        bool, Option("--retry-failed", help="Run effects that failed, instead of failing again.")
    ] = False,
    recipe: NamedRecipe = None,
    id: NewId = None,
    json: Json = False,
) -> None:
    """Run a recipe again, paying only for the steps that have changed."""
    if (evaluation := _evaluation(run)) is None:
        run_replay(
            run, None, recipe=recipe, id=id, json=json, strict=strict, retry_failed=retry_failed
        )
    elif strict and not (retry_failed or id):
        _replay_rows(evaluation, recipe, json)
    else:
        raise UsageError(
            "An evaluation is replayed with --strict, and without --retry-failed or --id. To run"
            " what has changed, use `ice eval` again: replies in the cache cost nothing."
        )


def _evaluation(reference: str) -> str | Path | None:
    """Return the evaluation or the export that is meant, unless a run is."""
    with Store() as store:
        with contextlib.suppress(IceError):
            store.run(reference)
            return None
        with contextlib.suppress(IceError):
            return Evaluations(store).find(reference).id
    return Path(reference) if Path(reference).suffix or Path(reference).is_file() else None


def _replay_rows(evaluation: str | Path, recipe: str | None, json: bool) -> None:
    from ice.evals import replay_rows

    with printing_aside():
        done = run_async(replay_rows(evaluation, recipe=recipe))
    if json:
        print_json(done)
    else:
        for row in done.changed[:SHOWN_ROWS]:
            change = textwrap.indent(printable(row.change), "  ").lstrip()
            print(f"Row {preview(row.id, 40)}: {change}")
        if others := dict.fromkeys(preview(row.id, 40) for row in done.changed[SHOWN_ROWS:]):
            print(f"Also changed: {', '.join(others)}")
        print(f"{count(done.n, 'row')} replayed, {len(done.changed):,} changed.")
    if done.skipped:
        say(f"Left out, as they had been cut short: {count(done.skipped, 'row')}.")
    if done.changed or not done.n:
        raise IceError("The evaluation no longer runs as it did." if done.n else "No row ran.")
