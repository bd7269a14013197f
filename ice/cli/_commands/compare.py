"""`ice compare`"""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from ice.cli._evaluations import SHOWN_ROWS, EvalReference, headline
from ice.cli._flags import Json, with_settings
from ice.cli._hints import announce_page
from ice.cli._output import preview, print_json, print_table, say

if TYPE_CHECKING:
    from ice.evals import Comparison, RowPair


@with_settings("traces")
def command(
    first: EvalReference,
    second: EvalReference,
    limit: Annotated[
        int, Option(min=0, help="How many fixed and broken rows to print; --json has all.")
    ] = SHOWN_ROWS,
    json: Json = False,
) -> None:
    """Say whether one evaluation is really better than another."""
    from msgspec import to_builtins

    from ice.evals import compare
    from ice.store import Store

    with Store() as store:
        comparison = compare(store, first, second)
    if json:
        print_json(to_builtins(comparison))
    else:
        _print_pairs("FIXED", comparison.fixed, limit)
        _print_pairs("BROKEN", comparison.broken, limit)
        _print_verdict(comparison)
    for note in comparison.notes:
        say(note)
    announce_page("Comparison", f"/evaluations/{comparison.first.id}/{comparison.second.id}")


def _print_pairs(title: str, pairs: "list[RowPair]", limit: int) -> None:
    cells = [
        [
            preview(pair.id, 16),
            preview(pair.first.expected, 18),
            *(
                f"{row.run[:8]} {preview(row.error or row.answer, 22)}"
                for row in (pair.first, pair.second)
            ),
        ]
        for pair in pairs[:limit]
    ]
    if cells:
        print_table([title, "EXPECTED", "FIRST", "SECOND"], cells)
        print(f"… and {len(pairs) - limit:,} more\n" if len(pairs) > limit else "")


def _print_verdict(comparison: "Comparison") -> None:
    for summary in (comparison.first, comparison.second):
        print(f"{summary.id[:8]} {headline(summary)}")
    change, p = comparison.difference, comparison.p_value
    print(
        f"Difference: {change.mean * 100:+.1f} points [{change.low * 100:+.1f},"
        f" {change.high * 100:+.1f}], p {'< 0.0001' if p < 1e-4 else f'= {p:.2g}'};"
        f" {len(comparison.fixed):,} fixed and {len(comparison.broken):,} broken"
        f" of {comparison.n:,}"
    )
    if p < 0.05:
        print(f"The second is {'better' if change.mean > 0 else 'worse'}.")
    else:
        print("The difference could be chance. More rows would narrow the interval.")
