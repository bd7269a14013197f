"""`ice compare`"""

from typing import Annotated

from msgspec import to_builtins
from typer import Option

from ice.cli._evaluations import EvalReference, headline, outcome
from ice.cli._flags import Json, with_settings
from ice.cli._hints import announce_page
from ice.cli._output import SHOWN_ROWS, preview, print_json, print_table, say
from ice.errors import IceError
from ice.evals import Comparison, RowPair, compare
from ice.store import Store


@with_settings("traces")
def command(
    first: EvalReference,
    second: EvalReference,
    scorer: Annotated[
        str | None, Option(metavar="NAME", help="The score to compare [the first that both have].")
    ] = None,
    fail_if_worse: Annotated[
        bool, Option("--fail-if-worse", help="Exit with 1 if the second is worse beyond chance.")
    ] = False,
    limit: Annotated[
        int, Option(min=0, help="How many fixed and broken rows to print; --json has all.")
    ] = SHOWN_ROWS,
    json: Json = False,
) -> None:
    """Say whether one evaluation is really better than another."""
    with Store() as store:
        comparison = compare(store, first, second, scorer)
    if json:
        print_json(to_builtins(comparison) | {"verdict": comparison.verdict})
    else:
        _print_pairs("FIXED", comparison.fixed, limit)
        _print_pairs("BROKEN", comparison.broken, limit)
        for summary in (comparison.first, comparison.second):
            print(f"{summary.id[:8]} {headline(summary, comparison.scorer)}")
        if comparison.differences:
            print(f"What differs: {preview('; '.join(comparison.differences), 1000)}")
        print(comparison)
    for note in comparison.notes:
        say(note)
    announce_page("Comparison", f"/evaluations/{comparison.first.id}/{comparison.second.id}")
    if fail_if_worse:
        _check(comparison)


def _check(comparison: Comparison) -> None:
    second = comparison.second
    if comparison.verdict == "worse":
        raise IceError(f"Evaluation {second.id} is worse than {comparison.first.id}.")
    if second.n < second.total:
        raise IceError(
            f"--fail-if-worse needs every row, but has {second.n:,} of {second.total:,}."
        )


def _print_pairs(title: str, pairs: list[RowPair], limit: int) -> None:
    cells = [
        [
            preview(pair.id, 16),
            preview(pair.first.expected, 18),
            *(f"{row.run[:8]} {preview(outcome(row), 22)}" for row in (pair.first, pair.second)),
        ]
        for pair in pairs[:limit]
    ]
    if cells:
        print_table([title, "EXPECTED", "FIRST", "SECOND"], cells)
        print(f"… and {len(pairs) - limit:,} more\n" if len(pairs) > limit else "")
