"""What a model's call could have given, and how to tell a user so."""

import json

from ice._text import quoted, shorten
from ice._values import Plain, dumps
from ice.agents import Shape
from ice.errors import UsageError
from ice.store import Call, is_declared

_LONGEST_SHOWN = 2000


def misfit(call: Call, result: Plain) -> str | None:
    """Say why a call could not have given this result, if so."""
    is_text = call.kind == "model" and call.name == "complete"
    schema = call.args.get("returns") if is_declared(call) else is_text and {"type": "string"}
    try:
        Shape(schema or {}).build(result)
    except ValueError as error:
        return str(error)
    return None


def result_to_edit(call: Call, given: Plain = None) -> str:
    """Show the call's result, with the text or the fields that were `given`, as a flag to edit."""
    if call.choices:
        return f"Use --choose, with one of: {', '.join(each.strip() for each in call.choices)}."
    draft, optional = call.result, []
    if isinstance(draft, dict):
        fields = draft.keys() & given.keys() if isinstance(given, dict) else ()
        optional = [name for name in draft if not misfit(call, draft | {name: None})]
        draft = draft | {name: given[name] for name in fields}
    else:
        optional = [] if misfit(call, None) else ["the result"]
        if isinstance(given, str) and isinstance(draft, str | None) and not misfit(call, given):
            draft = given
    text = json.dumps(draft, ensure_ascii=False)
    if call.status != "ok" or len(text) > _LONGEST_SHOWN:
        return f"`ice show {call.run} --json` has what the call recorded."
    none = f" For no answer, make {' or '.join(optional)} null." * bool(
        optional and is_declared(call)
    )
    return f"Edit this until all of it is right.{none}\n  --result {quoted(text)}"


def require_fit(call: Call, result: Plain) -> None:
    """Refuse a result. Missing fields are not filled in unseen: the old may contradict the new."""
    if fault := misfit(call, result):
        raise UsageError(
            f"{call.step} cannot give {shorten(dumps(result), 80)}: {fault}.\n"
            + result_to_edit(call, result),
            fatal=True,
        )
