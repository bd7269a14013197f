"""`ice replay`"""

from typing import Annotated

from typer import Option

from ice.cli._flags import Json, RunReference, with_settings
from ice.cli._replaying import NamedRecipe, NewId, Strict, run_replay


@with_settings()
def command(
    run: RunReference = "last",
    strict: Strict = False,
    retry_failed: Annotated[
        bool, Option("--retry-failed", help="Run effects that failed, instead of failing again.")
    ] = False,
    recipe: NamedRecipe = None,
    id: NewId = None,
    json: Json = False,
) -> None:
    """Run a recipe again, paying only for the steps that have changed."""
    run_replay(
        run,
        None,
        recipe=recipe,
        id=id,
        json=json,
        strict=strict,
        retry_failed=retry_failed,
    )
