"""`ice chat`"""

import os
import time
from collections.abc import Awaitable, Callable
from inspect import signature
from typing import Annotated, Any

from typer import Argument, Option

from ice import settings
from ice._loading import load_recipe
from ice._text import quoted
from ice.cli._conversation import hold
from ice.cli._flags import with_settings
from ice.cli._hints import command_line
from ice.cli._loop import run_async
from ice.cli._output import moment, print_table, say
from ice.errors import IceError, UsageError
from ice.recipes import asking
from ice.recipes.chat import answering
from ice.store import SoulStore, Store, list_souls

# Chats share the store with users' own souls.
_PREFIX = "chat/"


@with_settings()
def command(
    name: Annotated[
        str | None,
        Argument(metavar="NAME", help="A chat to start or resume [a new one, named by the day]."),
    ] = None,
    recipe: Annotated[
        str | None,
        Option(help="A recipe that takes a question, or a file whose `converse` replies."),
    ] = None,
    list_: Annotated[bool, Option("--list", help="List the stored chats.")] = False,
    forget: Annotated[bool, Option("--forget", help="Delete the chat. Its runs stay.")] = False,
) -> None:
    """Hold a conversation, with follow-ups. It is stored, and resumes by name."""
    if list_ and (forget or name is not None):
        raise UsageError("--list lists every chat. Give it without a name or --forget.")
    with Store() as store:
        souls = list_souls(store)
    chats = {id.removeprefix(_PREFIX): when for id, when in souls if id.startswith(_PREFIX)}
    if list_:
        print_table(["NAME", "LAST TURN"], [[chat, moment(when)] for chat, when in chats.items()])
    elif forget:
        if name is None:
            raise UsageError("Name the chat to forget. `ice chat --list` lists them.")
        if name not in chats:
            raise IceError(f"There is no chat {name!r}. `ice chat --list` lists them.")
        run_async(SoulStore(settings.current().traces, _PREFIX + name).delete())
        say(f"Forgot {name}.")
    else:
        name = time.strftime("%Y%m%d-") + os.urandom(3).hex() if name is None else name
        if not name.strip() or not name.isprintable():
            raise UsageError(f"A chat cannot be called {name!r}. Use some printable text.")
        run_async(hold(_PREFIX + name, _process(recipe or "dispatch"), _resuming(name, recipe)))


def _resuming(name: str, recipe: str | None) -> str:
    """A chat stores no settings, and without its --search or --model its text may go elsewhere."""
    given = [each for each in ("model", "search", "tuning") if settings.origin(each) == "flag"]
    flags = {each: getattr(settings.current(), each) for each in given}
    return command_line(f"chat {quoted(name)}", recipe=recipe, **flags)


def _process(reference: str) -> Callable[..., Awaitable[Any]]:
    """Load a conversation's process, or make one of a recipe that answers a question."""
    try:
        function = load_recipe(f"{reference}:converse")
    except UsageError:
        function = load_recipe(reference)
    required = [p for p in signature(function).parameters.values() if p.default is p.empty]
    is_process = len(required) >= 2 and "question" not in signature(function).parameters
    return function if is_process else answering(asking(function))
