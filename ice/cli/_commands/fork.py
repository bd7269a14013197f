"""`ice fork`"""

import sys
from json import dumps, loads
from typing import Annotated, Any

from typer import Argument, Option

from ice._text import shorten
from ice.cli._flags import Json, RunReference, with_settings
from ice.cli._replaying import NamedRecipe, NewId, Strict, run_replay
from ice.errors import UsageError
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
        Fork(call, choose=choose) if result is None else Fork(call, _parse(result), choose),
        recipe=recipe,
        id=id,
        json=json,
        strict=strict,
    )


def _parse(text: str) -> Any:
    try:
        return loads(sys.stdin.buffer.read() if text == "-" else text)
    except (ValueError, RecursionError) as error:
        example = dumps("text" if text == "-" else shorten(text, 40), ensure_ascii=False)
        raise UsageError(
            f"--result is not JSON ({error}). Text needs its own quotes: --result '{example}'."
        ) from None
