"""`ice labels`"""

from json import dumps
from typing import Annotated

from typer import Option

from ice._values import as_text
from ice.cli._evaluations import percent
from ice.cli._flags import Json, with_settings
from ice.cli._labels import report_contradictions
from ice.cli._output import preview, print_json, print_table, say
from ice.errors import UsageError
from ice.store import Store
from ice.teaching import Label, label_rows, labels, step_accuracy


@with_settings("traces")
def command(
    step: Annotated[str | None, Option(metavar="NAME", help="List only this step's.")] = None,
    rows: Annotated[
        bool, Option("--rows", help="Print one step's labels as a JSONL data set.")
    ] = False,
    json: Json = False,
) -> None:
    """List labels, oldest first, with each step's accuracy on them."""
    with Store() as store:
        found = labels(store, step=step)
    if rows:
        if len(steps := {each.step for each in found}) > 1:
            names = preview(", ".join(sorted(steps)), 200)
            raise UsageError(f"A data set is of one step. Choose with --step, from: {names}.")
        for row in label_rows(found):
            print(dumps(row))
    elif json:
        print_json(found)
    elif found:
        _print(found)
    if not (found or json):
        whose = f" of the step {step!r}" if step else ""
        say(f"There are no labels{whose} in {store.folder}. Make one: ice label last 1 --right")
    report_contradictions(found)


def _print(found: list[Label]) -> None:
    print_table(
        ["RUN", "CALL", "STEP", "INPUT", "GAVE", "VERDICT"],
        [
            [
                preview(each.run[:8], 8),
                str(each.call),
                preview(each.step, 20),
                preview(_input(each), 36),
                preview(each.result, 20),
                f"→ {preview(each.expected, 20)}" if each.verdict == "corrected" else each.verdict,
            ]
            for each in found
        ],
    )
    print()
    shares = step_accuracy(found).items()
    print_table(
        ["STEP", "LABELS", "RIGHT [95%]"],
        [[preview(step, 40), f"{share.n:,}", percent(share)] for step, share in shares],
    )


def _input(label: Label) -> str:
    """Prompts start alike, so the run's arguments tell their labels apart better."""
    shown = label.arguments if label.inputs.keys() & {"prompt", "messages"} else label.inputs
    return ", ".join(map(as_text, shown.values()))
