"""Replies that a test has written, in place of any model's."""

import inspect
import json
import sys
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from typing import Any

from ice._values import Plain, as_text
from ice.errors import IceError, UsageError
from ice.trace import current


class UnscriptedError(IceError):
    """A model was asked for something that the test has no reply for."""


class Script:
    """What each step is to reply, and what it has been asked."""

    def __init__(self, replies: Mapping[str, Any]) -> None:
        self._replies = replies
        self._asked: list[tuple[str, dict[str, Any]]] = []

    def asked(self, step: str) -> list[dict[str, Any]]:
        """Return each call of a step: a declared step's inputs, or a bare call's arguments."""
        return [given for name, given in self._asked if name == step]

    def name_here(self) -> str:
        """Name the step that is asking. Outside a run, only the stack can tell."""
        if (context := current.get()) and context[1]:
            return context[1].name
        frame, caller = sys._getframe(1), ""
        while frame.f_back and frame.f_code.co_name not in self._replies:
            if not (caller or frame.f_globals.get("__name__", "").startswith("ice.")):
                caller = frame.f_code.co_name
            frame = frame.f_back
        return frame.f_code.co_name if frame.f_back else caller

    async def result(self, step: str, method: str, request: Mapping[str, Any]) -> Plain:
        """Return a step's next reply, in the form that `method` stores."""
        from pydantic_core import to_jsonable_python

        given = dict(request.get("inputs", request))
        self._asked.append((step, given))
        reply = self._replies.get(step, iter(()))
        if isinstance(reply, Iterator):
            reply = next(reply, _unscripted(step, step in self._replies))
        elif callable(reply) and not _is_error(reply):
            wanted = inspect.signature(reply).parameters
            takes_all = any(each.kind is each.VAR_KEYWORD for each in wanted.values())
            reply = reply(**{name: given[name] for name in given if takes_all or name in wanted})
            reply = await reply if inspect.isawaitable(reply) else reply
        if _is_error(reply):
            raise reply
        if method == "classify":
            return _classified(step, reply, request["choices"])
        value = to_jsonable_python(reply)
        if method == "chat":
            text = json.dumps(value) if request["returns"] else as_text(value)
            return {"text": text, "tool_calls": [], "truncated": False}
        return value


script: ContextVar[Script | None] = ContextVar("ice.script", default=None)


def choice_name(value: object) -> str:
    """Return the word by which a model chooses this value."""
    value = getattr(value, "value", value)  # An enum's member.
    if value is None or isinstance(value, bool):
        return {True: "yes", False: "no", None: "none"}[value]
    return str(value).strip()


def _is_error(reply: object) -> bool:
    return issubclass(reply if isinstance(reply, type) else type(reply), BaseException)


def _classified(step: str, reply: Any, choices: list[str]) -> Plain:
    given = reply if isinstance(reply, Mapping) else {reply: 1}
    weights = {choice_name(choice): weight for choice, weight in given.items()}
    total = sum(weights.values())
    if not total or weights.keys() - {choice.strip() for choice in choices}:
        raise UsageError(
            f"The script gives {step} {reply!r}, but its choices are {choices!r}. Give one of them,"
            " or a weight for each.",
            fatal=True,
        )
    return {
        "probabilities": {choice: weights.get(choice.strip(), 0) / total for choice in choices},
        "method": "scripted",
        "coverage": None,
        "unseen": [],
        "explanation": None,
    }


def _unscripted(step: str, ran_out: bool) -> UnscriptedError:
    cause = "its scripted replies have run out" if ran_out else "it has no scripted reply"
    return UnscriptedError(
        f"{step} asked a model, but {cause}. Add to scripted({step}=...).", fatal=True
    )
