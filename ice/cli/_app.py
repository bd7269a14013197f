"""Assemble the commands, and turn what they raise into messages and exit codes."""

import importlib
import io
import logging
import pkgutil
import sys
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from ice import __version__
from ice._values import redact
from ice.cli import _commands
from ice.cli._output import NoticeHandler, say
from ice.cli._overview import Overview
from ice.errors import IceError, UsageError, leaves


def main(args: Sequence[str] | None = None) -> None:
    """Run the `ice` command."""
    args = sys.argv[1:] if args is None else args
    invoke(build_app(args[0] if args else "--help"), args, "ice")


def build_app(only: str | None = None) -> typer.Typer:
    """Return the whole command, or for speed just the subcommand `only`, if there is one."""
    app = new_app()
    app.callback(no_args_is_help=True, cls=Overview)(_root)
    if only in ("--help", "--version"):
        return app
    names = {
        module.name.rstrip("_"): module.name for module in pkgutil.iter_modules(_commands.__path__)
    }
    for name in [only] if only in names else names:
        module = importlib.import_module(f"{_commands.__name__}.{names[name]}")
        app.command(name, **getattr(module, "OPTIONS", {}))(module.command)
    return app


def new_app() -> typer.Typer:
    # No markup, so that brackets in a recipe's docstring stay text; and Python's own tracebacks.
    return typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


def invoke(app: typer.Typer, args: Sequence[str], name: str) -> None:
    """Run `app`, and exit: 0 on success, 1 on failure, 2 on wrong usage, 130 on Ctrl-C."""
    logger = logging.getLogger("ice")
    logger.handlers, logger.propagate = [NoticeHandler()], False
    logger.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):  # Its encoding may lack a character.
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.lastResort = NoticeHandler(logging.WARNING)  # As for a task's unread exception.
    try:
        app(list(args), prog_name=name)
    except Exception as raised:
        error, *others = leaves(raised)
        if not all(isinstance(each, IceError) for each in (error, *others)):
            sys.excepthook = _show_traceback
            raise
        say(f"Error: {error}")
        sys.exit(2 if isinstance(error, UsageError) else 1)


def _show_traceback(kind: type[BaseException], error: BaseException, frames: Any) -> None:
    """An exception may quote a model, or an address with a key in it."""
    import traceback

    say(redact("".join(traceback.format_exception(kind, error, frames))).rstrip())


def _show_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Answer questions with recipes, and see every step."""
