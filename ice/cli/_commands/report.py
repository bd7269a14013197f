"""`ice report`"""

from typing import Annotated, Any

from typer import Option

from ice.cli._evaluations import (
    EvalReference,
    report,
)
from ice.cli._flags import with_flags_of, with_settings
from ice.cli._output import SHOWN_ROWS


@with_settings("traces")
@with_flags_of(report)
def command(
    evaluation: EvalReference = "last",
    wrong: Annotated[
        bool, Option("--wrong", help="Only rows that failed, or scored under 1.")
    ] = False,
    limit: Annotated[
        int | None, Option(min=1, help=f"How many rows to print [{SHOWN_ROWS}; with --json, all].")
    ] = None,
    **shown: Any,
) -> None:
    """Show a stored evaluation's rows and score."""
    report(evaluation, wrong, limit, **shown)
