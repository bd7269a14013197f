"""`ice ask`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ice.cli._flags import Json, with_settings
from ice.cli._parameters import View
from ice.cli._running import run_recipe
from ice.errors import UsageError
from ice.recipes import dispatch


@with_settings()
def command(
    text: Annotated[str | None, Argument(metavar="QUESTION", show_default=False)] = None,
    question: Annotated[str | None, Option(help="The question, as a flag.")] = None,
    document: Annotated[Path | None, Option(metavar="FILE", help="A document to look in.")] = None,
    debate: Annotated[bool, Option("--debate", help="Also offer to hold a debate.")] = False,
    view: View = False,
    json: Json = False,
) -> None:
    """Answer a question by search, computation or reasoning."""
    if (text is None) == (question is None):
        raise UsageError('Give one question, such as --question "What is sqrt(2^8)?".')
    args: dict[str, object] = {"question": question if text is None else text}
    extras = {"document": document, "debate": debate}
    args |= {key: extras[key] for key in extras if extras[key]}
    run_recipe(dispatch, args, view=view, json=json)
