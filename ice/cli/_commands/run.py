"""`ice run`"""

from typing import Annotated

from typer import Argument

from ice._loading import load_recipe
from ice.cli._flags import RECIPE, Json, with_settings
from ice.cli._script import run_command

# Everything after RECIPE is left for the recipe's own command to parse.
OPTIONS = {"context_settings": {"allow_interspersed_args": False}}


@with_settings()
def command(
    recipe: Annotated[str, RECIPE],
    flags: Annotated[
        list[str] | None, Argument(metavar="FLAGS", help="See `ice run RECIPE --help`.")
    ] = None,
    json: Json = False,
) -> None:
    """Run a recipe, with its parameters as flags."""
    run_command(load_recipe(recipe), ["--json"] * json + (flags or []), f"ice run {recipe}")
