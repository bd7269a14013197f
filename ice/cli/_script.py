"""A recipe as a command: its parameters become flags."""

import inspect
import sys
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any

from ice.cli._app import invoke, new_app
from ice.cli._flags import Json, with_parameters, with_settings
from ice.cli._output import say
from ice.cli._parameters import View, recipe_flags
from ice.cli._running import run_recipe
from ice.errors import UsageError


def run_script(function: Callable[..., Awaitable[Any]]) -> None:
    """Run `function` with the script's own arguments."""
    try:
        run_command(function, sys.argv[1:], Path(sys.argv[0]).name)
    except NameError as error:
        error.add_note(
            "If it is defined further down, move recipe.main(...) to the end of the file."
        )
        raise
    except SystemExit as exit:
        if exit.code:
            raise


def run_command(function: Callable[..., Awaitable[Any]], args: Sequence[str], name: str) -> None:
    """Parse `args` as the recipe's flags, run it, and print the result."""
    offers_view = "view" not in inspect.signature(function).parameters

    def command(json: bool, **flags: Any) -> None:
        view = offers_view and flags.pop("view")
        # A flag that was left out is not passed, so that the function's own default applies.
        given = {name: value for name, value in flags.items() if value is not None}
        run_recipe(function, given, view=view, json=json)

    try:
        parameters = recipe_flags(function)
    except UsageError as error:
        say(f"Error: {error}")
        sys.exit(2)
    switches = {"view": View, "json": Json} if offers_view else {"json": Json}
    parameters += [
        inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=False, annotation=switch)
        for key, switch in switches.items()
    ]
    app = new_app()
    help_flags = {"help_option_names": ["-h", "--help"]}
    app.command(help=inspect.getdoc(function) or "", context_settings=help_flags)(
        with_settings()(with_parameters(command, parameters))
    )
    invoke(app, args, name)
