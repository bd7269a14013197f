"""Draw a run's calls in the terminal."""

from collections import defaultdict
from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from ice._text import count
from ice._values import is_whole
from ice.cli._output import duration, preview
from ice.store import Call, Run, is_declared

_MAX_INDENT = 60
_STYLES = {"ok": "green", "error": "red", "died": "red", "cancelled": "yellow", "running": "cyan"}


def print_tree(run: Run, calls: list[Call]) -> None:
    console = Console(soft_wrap=True)
    width = max(24, (console.width if console.is_terminal else 140) // 3 - 4)
    tokens = run.input_tokens + run.output_tokens
    facts = [duration(run.started, run.ended), count(run.calls, "call"), count(tokens, "token")]
    if run.origin:
        facts.append(f"{'fork' if run.fork else 'replay'} of {preview(run.origin, 16)}")
    if run.imported:
        facts.append("imported")
    status = (run.status, _STYLES[run.status])
    console.print(Text.assemble(f"Run {run.id}  ", status, "  ", "  ".join(filter(None, facts))))
    digits = len(str(run.calls))
    for call, branch, trunk in _walk(calls):
        console.print(Text.assemble((f"{call.id:>{digits}} {branch}", "dim"), _line(call, width)))
        for message in call.notices:
            console.print(Text(f"{'':>{digits}} {trunk}{preview(message, width * 3)}", "dim"))
    for source in _sources(run):
        console.print(Text(f"Source: {preview(source, width * 3)}"))


def _sources(run: Run) -> Iterator[object]:
    sources = (run.details or {}).get("sources")
    for hit in sources if isinstance(sources, list) else ():
        is_hit = isinstance(hit, dict) and hit.keys() >= {"title", "source"}
        yield f"{hit['title']} ({hit['source']})" if is_hit else hit


def _walk(calls: list[Call]) -> Iterator[tuple[Call, str, str]]:
    """Yield each call, depth first, with the lines to draw before it and under it."""
    children: defaultdict[int | None, list[Call]] = defaultdict(list)
    stored = {call.id for call in calls}
    for call in calls:  # A full disk may have lost a call's parent.
        children[call.parent if call.parent in stored else None].append(call)
    stack = [(call, "", "") for call in reversed(children[None])]
    while stack:
        call, branch, trunk = stack.pop()
        yield call, branch, trunk + ("│  " if children[call.id] else "   ")
        trunk = trunk[-_MAX_INDENT:]
        for index, child in enumerate(reversed(children[call.id])):
            stack.append(
                (child, trunk + ("├─ " if index else "└─ "), trunk + ("│  " if index else "   "))
            )


def _line(call: Call, width: int) -> Text:
    if call.status == "ok":
        outcome = preview(brief_result(call), width)
    elif call.error:
        outcome = preview(f"{call.error['type']}: {call.error['message']}", width * 2)
    else:
        outcome = call.status
    return Text.assemble(
        (preview(call.name, width), "bold"),
        f"  {preview(_input(call, width), width)} → ",
        (outcome, _STYLES[call.status]),
        (f"  {duration(call.started, call.ended)} {call.served or ''}".rstrip(), "dim"),
    )


def _input(call: Call, width: int) -> object:
    if is_declared(call):  # The step above it shows the inputs.
        return call.args["instructions"]
    value, *others = [value for name, value in call.args.items() if name != "self"] or [""]
    if not call.kind and isinstance(value, list | dict):  # Passages say less than their question.
        value = next((each for each in others if each and isinstance(each, str)), value)
    if call.kind == "model" and isinstance(value, str) and len(value) > width:
        return "…" + value[1 - width :]  # Prompts start alike; the end is what differs.
    return value


def brief_result(call: Call) -> object:
    """Return a result as people read it: probabilities as percentages, and hits by title."""
    if not (call.kind and is_whole(call.result)):
        return call.result
    if call.choices:
        ranked = sorted(call.result["probabilities"].items(), key=lambda pair: -pair[1])
        return ", ".join(f"{choice.strip()} {probability:.0%}" for choice, probability in ranked)
    if call.kind == "search":
        return ", ".join(hit["title"] for hit in call.result) or "nothing"
    return call.result
