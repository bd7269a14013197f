"""Runs and calls as the page shows them, for the server and for an export alike."""

from ice._values import Plain
from ice.store import Call, Function, PagedStore, Run
from ice.viewer._previews import MAX_TEXT, Cutter, preview, preview_end, preview_input, said
from ice.viewer._replies import (
    CallDetail,
    CallRow,
    Classification,
    Failure,
    Outline,
    RunDetail,
    RunSummary,
    Source,
    Tokens,
    TurnLinks,
)

HEAD_CALLS = 1000
HEAD_ROWS = 48


def run_summary(store: PagedStore, run: Run) -> RunSummary:
    # A run has its arguments as given, and its first call has the defaults too.
    args = run.args or next((call.args for call in store.some_calls(run.id, [1])), {})
    spoken = run.conversation and isinstance(run.result, list) and run.result
    result = " ".join(map(preview, run.result)) if spoken else run.result
    return RunSummary(
        id=run.id,
        name=run.name,
        status=run.status,
        started=run.started,
        ended=run.ended,
        input=preview_input(args),
        output=_output(run, result),
        calls=run.calls,
        input_tokens=run.input_tokens,
        output_tokens=run.output_tokens,
        cost=run.cost,
        origin=run.origin,
        forked=run.fork is not None,
        conversation=run.conversation,
        imported=bool(run.imported),
    )


def run_detail(store: PagedStore, run: Run) -> RunDetail:
    turn = None
    if run.conversation:
        turns = [None, *store.turns(run.conversation), None]
        at = turns.index(run.id)
        turn = TurnLinks(at, len(turns) - 2, turns[at - 1], turns[at + 1])
    return RunDetail(
        **vars(run_summary(store, run)),
        last_seen=store.last_seen(run) if run.status == "died" else run.ended or run.started,
        turn=turn,
        evaluation=store.evaluation_of(run.id),
        forks=[run_summary(store, fork) for fork in store.find_runs(origin=run.id)[0]],
    )


def outline(
    store: PagedStore, run: str, *, head: bool = False, after: int | None = None
) -> Outline:
    ids, parents, seq = store.outline(run, after=after, limit=HEAD_CALLS if head else -1)
    first = store.some_calls(run, ids[:HEAD_ROWS]) if head else ()
    return Outline(ids, parents, seq, not head or len(ids) < HEAD_CALLS, list(map(call_row, first)))


def call_row(call: Call) -> CallRow:
    cells = {name: preview(said(value)) for name, value in call.args.items() if name != "self"}
    if isinstance(prompt := call.args.get("prompt"), str):
        cells["prompt"] = preview_end(prompt)
    first = next(iter(cells.values()), "")
    result, scores = call.result, classification(call)
    if scores:
        ranked = sorted(scores.choices, key=lambda pair: -pair[1])[:8]
        result = ", ".join(f"{choice.strip()} {probability:.0%}" for choice, probability in ranked)
    elif call.kind == "search" and isinstance(result, list):
        titles = (hit.get("title") if isinstance(hit, dict) else hit for hit in result[:20])
        result = ", ".join(map(preview, titles)) or "nothing"
    elif call.kind == "model" and isinstance(result, dict) and "text" in result:
        result = result["text"] or result.get("tool_calls") or ""
    elif added := _step(call).get("added"):
        result = said(added)
    tokens = None if call.input_tokens is None else call.input_tokens + (call.output_tokens or 0)
    return CallRow(
        id=call.id,
        name=call.name,
        status=call.status,
        started=call.started,
        ended=call.ended,
        kind=call.kind,
        served=call.served,
        input=first if call.kind or [*cells][:1] == ["prompt"] else preview_input(call.args),
        output=_output(call, result),
        cells=cells,
        tokens=tokens,
        warning=_warning(call),
    )


def call_detail(call: Call, *, whole: bool = False) -> CallDetail:
    cut = Cutter(whole)
    code = call.args.get("code") if call.kind == "program" else None
    error = call.error and Failure(
        str(call.error.get("type")),
        cut(call.error.get("message")),
        cut(call.error.get("traceback")),
    )
    return CallDetail(
        row=call_row(call),
        function=call.function,
        args={name: cut(value) for name, value in call.args.items()},
        result=cut(call.result),
        error=error or None,
        fields={name: cut(value) for name, value in (call.fields or {}).items()},
        cut=cut.cut,
        interpolations=call.interpolations or {},
        classification=classification(call),
        code=highlight(code) if isinstance(code, str) and len(code) <= MAX_TEXT else None,
        model=call.model,
        input_tokens=call.input_tokens,
        output_tokens=call.output_tokens,
        cost=call.cost,
    )


def classification(call: Call) -> Classification | None:
    """Return the probabilities that a `classify`, or a step built on one, arrived at."""
    found = call.result if call.choices else _step(call)
    probabilities = found.get("probabilities") if isinstance(found, dict) else None
    if not isinstance(probabilities, dict) or not probabilities:
        return None
    if not all(isinstance(value, (int, float)) for value in probabilities.values()):
        return None
    return Classification(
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


def _warning(call: Call) -> str | None:
    fields = call.fields or {}
    if call.kind and isinstance(warning := fields.get("warning"), str):
        return warning
    return "The token limit cut it short." if fields.get("truncated") else None


def _step(call: Call) -> dict[str, Plain]:
    step = (call.fields or {}).get("step")
    return step if isinstance(step, dict) else {}


def _output(record: Run | Call, result: Plain) -> str:
    if record.error:
        return preview(f"{record.error.get('type')}: {preview(record.error.get('message'))}")
    return preview(result) if record.status == "ok" else ""
