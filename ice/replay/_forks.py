"""The one thing that a fork changes, checked against the call that it changes."""

import inspect
import math
import sys
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass
from types import GenericAlias
from typing import Any, get_args, get_origin

from ice._text import shorten
from ice._values import Plain, annotation, capture, dumps, is_whole, restore
from ice.agents import Reply, Shape
from ice.errors import UsageError
from ice.replay._errors import ReplayError
from ice.replay._recorded import Recorded, inside_effect
from ice.replay._results import require_fit
from ice.replay._values import rebuild
from ice.store import Call, is_declared

UNSET: Any = object()


@dataclass(frozen=True)
class Fork:
    """Give the call with this id a `result` or, if it is a `classify`, make it `choose`."""

    call: int
    result: Any = UNSET
    choose: str | None = None

    def resolve(self, recorded: Recorded) -> tuple[Call, Plain, dict[str, Plain]]:
        """Return the recorded call, its new result as stored, and a note of the change."""
        if (self.result is UNSET) == (self.choose is None):
            raise UsageError("Give one change: --result JSON, or --choose CHOICE for a classify.")
        run = recorded.run.id
        if (call := recorded.calls.get(self.call)) is None:
            raise ReplayError(f"Run {run} has no call {self.call}. `ice show {run}` lists them.")
        if effect := recorded.enclosing_effect(call):
            raise ReplayError(inside_effect(call, effect))
        has_weights = isinstance(call.result, dict) and isinstance(self.result, dict)
        inner = _request(call, recorded)
        if inner and inner.choices and (self.choose or has_weights):
            call = inner
        if self.choose is not None:
            chosen = _choice(call, self.choose)
            return call, _forced(call, {chosen: 1}), {"call": call.id, "choose": chosen}
        result = capture(self.result, whole=True)
        if not is_whole(result):
            raise UsageError("The result must be JSON data, a dataclass or a pydantic model.")
        stored = _classification(call, result) if call.choices else result
        return call, stored, {"call": call.id, "result": result}


def _request(call: Call, recorded: Recorded) -> Call | None:
    """Return the model call that is the whole of a declared step, and knows what it may give."""
    match recorded.children.get(call.id):
        case [inner] if is_declared(inner) and not call.kind:
            return inner
    return None


def check_early(call: Call, result: Plain, recorded: Recorded, recipe_module: str) -> None:
    """Refuse a result of the wrong type before a run is stored, which would become `last`.

    A function that cannot be found by name is checked when the fork reaches it.
    """
    request = call if is_declared(call) else _request(call, recorded)
    if request and not request.choices:
        require_fit(request, restore(result))
    record = recorded.functions[call.function]
    in_recipe = record.module == recorded.module
    found: Any = sys.modules.get(recipe_module if in_recipe else record.module)
    for name in record.name.split("."):
        found = getattr(found, name, None)
    if inspect.isfunction(found):
        (effect_result if call.kind else function_result)(call, found, restore(result))


def result_type(function: Callable[..., Any]) -> Any:
    """Return the type of a call's result. A generator's is the list of what it yields."""
    kind = annotation(function, "return")
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        return GenericAlias(list, get_args(kind)[:1] or Any)
    is_awaited = get_origin(kind) in (Awaitable, Coroutine) and get_args(kind)
    return get_args(kind)[-1] if is_awaited and not inspect.iscoroutinefunction(function) else kind


def function_result(call: Call, function: Callable[..., Any], result: Plain) -> Any:
    """Return a forced result as the type that a traced function returns."""
    kind = result_type(function)
    try:
        return rebuild(result, kind)
    except ValueError as error:
        raise _wrong(call, result, inspect.formatannotation(kind), error) from None


def effect_result(call: Call, function: Callable[..., Any], result: Plain) -> Plain:
    """Return a forced result in the form that an effect stores."""
    if call.choices:
        return result
    if is_declared(call):
        require_fit(call, result)
        return result
    try:
        if call.kind == "model" and call.name == "chat":
            return _reply(result, call.args.get("returns"))
        if call.status == "ok" and not _fits(call.result, function):
            # It stores something other than it returns, as `approve` does: go by what it stored.
            return rebuild(result, type(call.result))
    except ValueError as error:
        raise _wrong(call, result, f"a result like {_brief(call.result)}", error) from None
    function_result(call, function, result)
    return result


def _fits(result: Plain, function: Callable[..., Any]) -> bool:
    try:
        rebuild(result, result_type(function))
    except ValueError:
        return not is_whole(result)
    return True


def _reply(result: Plain, schema: Plain) -> Plain:
    """Take a chat's reply as it is stored, as its text alone, or as its typed value alone."""
    blank: dict[str, Plain] = {"text": "", "value": None, "tool_calls": [], "truncated": False}
    if (
        isinstance(result, dict)
        and result.keys() <= blank.keys()
        and {"text", "tool_calls"} & {*result}
    ):
        given = result
    elif schema and (not isinstance(result, str) or not _is_json(result)):
        given = {"text": dumps(result), "value": result}
    else:
        given = {"text": result}
    reply = blank | given
    rebuild(reply, Reply)
    if schema and not reply["tool_calls"]:
        shape = Shape(schema)
        reply["value"] = (
            shape.build(given["value"]) if "value" in given else shape.read(reply["text"])
        )
    return reply


def _is_json(text: str) -> bool:
    return text.lstrip().startswith(("{", "[", '"'))


def _choice(call: Call, wanted: str) -> str:
    if not (options := call.choices):
        raise UsageError(f"Call {call.id} is {call.name}, not classify. Use --result JSON.")
    for tidy in (str, str.strip, lambda text: text.strip().casefold()):
        if len(found := [each for each in options if tidy(each) == tidy(wanted)]) == 1:
            return found[0]
    listed = shorten(", ".join(repr(each.strip()) for each in options), 400)
    raise UsageError(f"{wanted!r} is not a choice of call {call.id}. Choose one of: {listed}.")


def _classification(call: Call, result: Plain) -> Plain:
    """Take probabilities by choice: alone, in `classify`'s pair, or as they are stored."""
    explanation = None
    if isinstance(result, list) and len(result) == 2:
        result, explanation = result
    elif isinstance(result, dict) and isinstance(result.get("probabilities"), dict):
        result, explanation = result["probabilities"], result.get("explanation")
    weights = list(result.values()) if isinstance(result, dict) else []
    if not (
        all(type(weight) in (int, float) and 0 <= weight <= 1e300 for weight in weights)
        and any(weights)
        and isinstance(explanation, str | None)
    ):
        example = dumps({call.choices[0].strip(): 1})
        raise UsageError(
            f"Call {call.id} is a classify, so its result is a probability for each choice, such as"
            f" {example}. Or use --choose CHOICE."
        )
    named = {_choice(call, name): weight for name, weight in result.items()}
    return _forced(call, named) | {"explanation": explanation}


def _forced(call: Call, weights: dict[str, float]) -> dict[str, Plain]:
    total = math.fsum(weights.values())
    return {
        "probabilities": {choice: weights.get(choice, 0) / total for choice in call.choices},
        "method": "forced",
        "coverage": None,
        "unseen": [],
        "explanation": None,
    }


def _wrong(call: Call, result: Plain, expected: str, reason: object) -> UsageError:
    return UsageError(
        f"Call {call.id} ({call.name}) returns {expected}, and {_brief(result)} is not"
        f" one. {reason}. `ice show {call.run} --json` has the recorded result.",
        fatal=True,
    )


def _brief(value: Plain) -> str:
    return shorten(dumps(value), 80)
