"""`ice report`"""

from typing import Annotated

from typer import Option

from ice.cli._evaluations import (
    Accuracy,
    By,
    EvalReference,
    FailUnder,
    Label,
    Output,
    ShowCoverage,
    report,
)
from ice.cli._flags import Json, with_settings
from ice.cli._output import SHOWN_ROWS


@with_settings("traces")
def command(
    evaluation: EvalReference = "last",
    wrong: Annotated[
        bool, Option("--wrong", help="Only rows that failed, or scored under 1.")
    ] = False,
    limit: Annotated[
        int | None, Option(min=1, help=f"How many rows to print [{SHOWN_ROWS}; with --json, all].")
    ] = None,
    by: By = None,
    label: Label = None,
    coverage: ShowCoverage = False,
    accuracy: Accuracy = None,
    output: Output = None,
    fail_under: FailUnder = None,
    json: Json = False,
) -> None:
    """Show a stored evaluation's rows and score."""
    report(
        evaluation,
        as_json=json,
        by=by,
        label=label,
        coverage=coverage,
        accuracy=accuracy,
        output=output,
        fail_under=fail_under,
        wrong=wrong,
        limit=limit,
    )
