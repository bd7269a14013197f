"""`ice tuning`"""

from pathlib import Path
from typing import Annotated

from typer import Argument

from ice import settings
from ice._text import printable
from ice.agents import read_tuning
from ice.cli._flags import Json
from ice.cli._output import preview, print_json
from ice.teaching import describe


def command(
    file: Annotated[Path, Argument(metavar="FILE", help="A file that `ice tune` wrote.")],
    json: Json = False,
) -> None:
    """Show what a tuning changes in each step."""
    with settings.override(tuning=file.absolute()) as now:
        text = now.tuning or ""
    tuning, steps = read_tuning(text), describe(text)
    if json:
        print_json({"recipe": tuning.recipe, "model": tuning.model, "steps": steps})
        return
    print(preview(f"A tuning of {tuning.recipe}, for {tuning.model}.", 300))
    for step in steps:
        choices = ", ".join(map(str.strip, step.choices))
        print("\n" + preview(f"{step.name}: {choices}" if choices else step.name, 100))
        for change in step.changes:
            print("  " + printable(change).replace("\n", "\n    "))
    if not steps:
        print("It changes nothing.")
