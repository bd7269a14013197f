"""Calls as the page shows them, for the server and for an export alike."""

from ice._values import UNKNOWN, Plain
from ice.store import Call, Function, PagedStore, Run, inputs_of, is_declared
from ice.viewer._ordering import in_order
from ice.viewer._previews import MAX_TEXT, Cutter, preview, preview_end, preview_input, said
from ice.viewer._replies import (
    CallDetail,
    CallRow,
    Choices,
    Failure,
    Outline,
    Source,
    Tokens,
    reply_from,
)

HEAD_CALLS = 1000
HEAD_ROWS = 48


def outline(
    store: PagedStore, run: str, *, head: bool = False, after: int | None = None
) -> Outline:
    ids, parents, seq = store.outline(run, after=after, limit=HEAD_CALLS if head else -1)
    first = store.some_calls(run, ids[:HEAD_ROWS]) if head else ()
    return Outline(ids, parents, seq, not head or len(ids) < HEAD_CALLS, list(map(call_row, first)))


def columns(store: PagedStore, run: str, name: str) -> list[str]:
    """Return the names of the inputs that the calls of this name have."""
    names = (column for call in store.examples_of(run, name) for column in inputs(call))
    return [column for column in dict.fromkeys(names) if column != "self"]


def order(store: PagedStore, run: str, name: str, column: str, descending: bool) -> list[int]:
    """Return the calls of this name, by `id`, `args.NAME`, `result`, `tokens` or `duration`."""
    if column == "id":
        return store.calls_of(run, name)[:: -1 if descending else 1]
    values = store.values_of(run, name, column)
    return [id for id, _ in in_order(values, lambda pair: pair[1], descending)]


def inputs(call: Call) -> dict[str, Plain]:
    """Return a call's arguments or, for a declared step's model call, the step's."""
    return inputs_of(call) if is_declared(call) else call.args


def call_row(call: Call) -> CallRow:
    cells = {name: preview(said(value)) for name, value in inputs(call).items() if name != "self"}
    if isinstance(prompt := call.args.get("prompt"), str):
        cells["prompt"] = preview_end(prompt)
    first = next(iter(cells.values()), "")
    is_bare = call.kind and not is_declared(call)
    result, scores = call.result, classification(call)
    if scores:
        ranked = sorted(scores.choices, key=lambda pair: -pair[1])[:8]
        result = ", ".join(
            f"{choice.strip()} {_percent(probability)}" for choice, probability in ranked
        )
    elif call.kind == "search" and isinstance(result, list):
        titles = (hit.get("title") if isinstance(hit, dict) else hit for hit in result[:20])
        result = ", ".join(map(preview, titles)) or "nothing"
    elif is_bare and call.kind == "model" and isinstance(result, dict) and "text" in result:
        result = result["text"] or result.get("tool_calls") or ""
    elif added := _step(call).get("added"):
        result = said(added)
    tokens = None if call.input_tokens is None else call.input_tokens + (call.output_tokens or 0)
    return reply_from(
        call,
        CallRow,
        input=first if is_bare or [*cells][:1] == ["prompt"] else preview_input(inputs(call)),
        output=output(call, result),
        cells=cells,
        tokens=tokens,
        warning=_warning(call),
    )


def call_detail(
    store: PagedStore, call: Call, *, whole: bool = False, model_call: int | None = None
) -> CallDetail:
    cut, fields = Cutter(whole), call.fields or {}
    # A run with no answer opens on the reason, which is given further in.
    declined = store.declined(call.run) if call.parent is None and call.result == UNKNOWN else ()
    if notices := [text for each in declined for text in each.notices]:
        fields = fields | {"notices": notices}
    code = call.args.get("code") if call.kind == "program" else None
    error = call.error and Failure(
        str(call.error.get("type")),
        cut(call.error.get("message")),
        cut(call.error.get("traceback")),
    )
    return reply_from(
        call,
        CallDetail,
        row=call_row(call),
        args={name: cut(value) for name, value in call.args.items()},
        result=cut(call.result),
        error=error or None,
        fields={name: cut(value) for name, value in fields.items()},
        cut=cut.cut,
        interpolations=call.interpolations or {},
        classification=classification(call),
        code=highlight(code) if isinstance(code, str) and len(code) <= MAX_TEXT else None,
        model_call=model_call,
    )


def classification(call: Call) -> Choices | None:
    """Return the probabilities that a `classify`, or a step built on one, arrived at."""
    found = call.result if call.choices else _step(call)
    probabilities = found.get("probabilities") if isinstance(found, dict) else None
    if not isinstance(probabilities, dict) or not probabilities:
        return None
    if not all(isinstance(value, (int, float)) for value in probabilities.values()):
        return None
    return Choices(
        choices=list(probabilities.items()),
        method=found.get("method"),
        coverage=found.get("coverage"),
        unseen=found.get("unseen") or [],
        explanation=found.get("explanation"),
    )


def source(function: Function) -> Source:
    return Source(function.file, function.line, highlight(function.source or ""))


def highlight(code: str) -> Tokens:
    """Split Python into the few kinds of token that the page colours."""
    from pygments.lexers.python import PythonLexer
    from pygments.token import Comment, Keyword, Name, Number, Operator, String

    kinds = dict.fromkeys([Name.Function, Name.Class, Name.Builtin, Name.Decorator], "name")
    kinds |= {Keyword: "keyword", Operator.Word: "keyword", Comment: "comment"}
    kinds |= {String: "string", Number: "number"}
    return [
        (next((kinds[kind] for kind in token.split() if kind in kinds), ""), text)
        for token, text in PythonLexer(ensurenl=False).get_tokens(code)
    ]


def _percent(probability: float) -> str:
    return ">99%" if 0.995 <= probability < 1 else f"{probability:.0%}"


def _warning(call: Call) -> str | None:
    fields = call.fields or {}
    if call.kind and isinstance(warning := fields.get("warning"), str):
        return warning
    return "The token limit cut it short." if fields.get("truncated") else None


def _step(call: Call) -> dict[str, Plain]:
    step = (call.fields or {}).get("step")
    return step if isinstance(step, dict) else {}


def output(record: Run | Call, result: Plain) -> str:
    if record.error:
        return preview(f"{record.error.get('type')}: {preview(record.error.get('message'))}")
    return preview(result) if record.status == "ok" else ""
