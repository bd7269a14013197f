"""What a replay raises, and the recorded failures that it raises again."""

import ast
import contextlib
import re
from typing import Any

from ice._values import Plain
from ice.errors import IceError

# These are nothing without their members, which a trace does not hold, or they end the program.
_UNREVIVABLE = ("ExceptionGroup", "BaseExceptionGroup", "ValidationError", "SystemExit")


class ReplayError(IceError):
    """A run cannot be replayed or forked as asked. Fatal, so that no recipe works around it."""

    def __init__(self, message: str) -> None:
        super().__init__(message, fatal=True)


class NewEffectError(ReplayError):
    """A strict replay met an effect that the recorded run cannot serve."""


class NotReachedError(ReplayError):
    """A fork ended without making the call that it was to change."""


def revive(error: dict[str, Plain], recipe_module: str) -> Exception:
    """Return a recorded failure as an exception of its type, with its message.

    A trace is data: nothing that it names is imported, and no constructor is given its text.
    """
    name, message = str(error["type"]), str(error["message"])
    kind = _loaded_class(name, str(error["module"]), recipe_module)
    argument: Any = message
    if kind is KeyError:  # Its message is the repr of its key.
        with contextlib.suppress(ValueError, SyntaxError):
            argument = ast.literal_eval(message)
    if kind is not None:
        with contextlib.suppress(Exception):  # Its `__str__` may want what `__init__` sets.
            if str(revived := _bare(kind, argument)) == message:
                return revived
    members = {"__module__": error["module"], "__str__": lambda self: message}
    return _bare(type(name, (kind or IceError,), members), message)


def can_revive(error: dict[str, Plain]) -> bool:
    """Say whether a failure should come back. One that doomed the run may have been mended."""
    return not error.get("fatal") and error["type"] not in _UNREVIVABLE


def _bare(kind: type[Exception], argument: object) -> Exception:
    error = kind.__new__(kind)
    error.args = (argument,)
    if isinstance(error, IceError):
        error.fatal = False
    return error


def _loaded_class(name: str, module: str, recipe_module: str) -> type[Exception] | None:
    named: dict[str, type[Exception]] = {}
    classes = [Exception]
    for kind in classes:
        classes += type.__subclasses__(kind)
        if kind.__name__ == name and not _is_stand_in(kind):
            named[kind.__module__] = kind
    # A recipe's file is `__main__` as a script, and is named by its contents when loaded.
    in_recipe = module == "__main__" or _stem(module) == _stem(recipe_module)
    return (named.get(recipe_module) if in_recipe else None) or named.get(module)


def _is_stand_in(kind: type) -> bool:
    return getattr(vars(kind).get("__str__"), "__module__", None) == __name__


def _stem(module: str) -> str:
    return re.sub(r"_[0-9a-f]{8}$", "", module)
