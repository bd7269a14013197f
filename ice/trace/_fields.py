"""Attach facts to the call in progress."""

import logging
from typing import Any

from ice._values import capture, redact
from ice.trace._recording import current

logger = logging.getLogger("ice")


def add_fields(**fields: Any) -> None:
    """Store named values with the current call. Outside a run it does nothing."""
    if (context := current.get()) and (call := context[1]):
        # A new dict, because the writer's thread may be reading the old one.
        call.fields = {**(call.fields or {}), **{key: capture(fields[key]) for key in fields}}


def notice(message: str, *, warning: bool = False) -> None:
    """Tell the user something: on the `ice` logger, and among the current call's `notices`."""
    level = logging.WARNING if warning else logging.INFO
    logger.log(level, "%s", redact(message), extra={"notice": True})
    _append("notices", message)


class Recorder:
    """The type of `recorder`, which ICE's recipes take as a default: `record=recorder`."""

    def __call__(self, **values: Any) -> None:
        """Add one record to the current call's `records`. Outside a run it does nothing."""
        _append("records", values)

    def __repr__(self) -> str:
        return "recorder"


recorder = Recorder()


def _append(name: str, value: object) -> None:
    if (context := current.get()) and (call := context[1]):
        if isinstance(items := (call.fields or {}).get(name), list):
            items.append(capture(value))
        else:
            add_fields(**{name: [value]})
