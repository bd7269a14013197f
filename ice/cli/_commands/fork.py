"""`ice fork`"""

from typing import Annotated

from typer import Argument, Option

from ice.cli._flags import Json, RunReference, parse_result, with_settings
from ice.cli._replaying import NamedRecipe, NewId, Strict, run_replay
from ice.replay import Fork


@with_settings()
def command(
    run: RunReference,
    call: Annotated[int, Argument(metavar="CALL", help="A call's number, from `ice show RUN`.")],
    result: Annotated[
        str | None, Option(metavar="JSON", help="What the call returns; - reads standard input.")
    ] = None,
    choose: Annotated[
        str | None, Option(metavar="CHOICE", help="What a classify call chooses.")
    ] = None,
    strict: Strict = False,
    recipe: NamedRecipe = None,
    id: NewId = None,
    json: Json = False,
) -> None:
    """Change what one call returned, and replay the rest."""
    run_replay(
        run,
        Fork(call, choose=choose) if result is None else Fork(call, parse_result(result), choose),
        recipe=recipe,
        id=id,
        json=json,
        strict=strict,
    )
