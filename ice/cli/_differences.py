"""Draw the differences between two runs in the terminal."""

from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from ice._text import printable
from ice.cli._output import preview
from ice.cli._tree import brief_result
from ice.replay import CallPair, Diff, abridge, outcome
from ice.store import Store

_MAX_PAIRS = 200
_MAX_INDENT = 30
_SIGNS = {"same": " ", "changed": "~", "added": "+", "removed": "-"}
_STYLES = {"same": "", "changed": "yellow", "added": "green", "removed": "red"}
_BRACKETS = {"same": ("", ""), "removed": ("[-", "-]"), "added": ("{+", "+}")}


def print_diff(store: Store, diff: Diff, *, everything: bool) -> None:
    console = Console(soft_wrap=True)
    if diff.first is None:
        console.print(Text(f"Runs {diff.left} and {diff.right} are equal."))
        if not everything:
            return
    else:
        first = diff.pairs[diff.first]
        place = f"{preview(first.name, 60)} (call {_ids(first)})"
        console.print(Text(f"Runs {diff.left} and {diff.right} first part at {place}.\n"))
    shown = [
        (index, pair)
        for index, pair in enumerate(diff.pairs)
        if everything or pair.state != "same" or pair.inside
    ]
    limit = len(shown) if everything else _MAX_PAIRS
    width = max((len(_ids(pair)) for _, pair in shown[:limit]), default=0)
    for index, pair in shown[:limit]:
        indent = "  " * min(pair.depth, _MAX_INDENT)
        title = (f"{_SIGNS[pair.state]} {preview(pair.name, 60)}", f"bold {_STYLES[pair.state]}")
        line = Text.assemble((f"{_ids(pair):>{width}} ", "dim"), indent, title)
        if pair.state in ("added", "removed"):
            run, id = (diff.right, pair.right) if pair.right else (diff.left, pair.left)
            call = store.call(run, id or 0)
            shown_result = brief_result(call) if call.status == "ok" else outcome(call)[1]
            line.append(f" → {preview(shown_result, 70)}")
        line.append(f"  {pair.served}" if pair.served else "", "dim")
        line.append("  ← first difference" if index == diff.first else "", "bold")
        console.print(line)
        for detail in _details(pair, everything):
            console.print(Text(f"{'':>{width}} {indent}    ") + detail)
    same = sum(pair.state == "same" for pair in diff.pairs)
    hidden = f" {len(shown) - limit:,} more are listed by --all." if len(shown) > limit else ""
    console.print(
        Text(f"\n{len(diff.pairs) - same:,} of {len(diff.pairs):,} calls differ.{hidden}")
    )


def _ids(pair: CallPair) -> str:
    return str(pair.left) if pair.left == pair.right else f"{pair.left or '·'}/{pair.right or '·'}"


def _details(pair: CallPair, whole: bool) -> Iterator[Text]:
    for change in pair.changes:
        line = Text.assemble((f"{preview(change.name or 'result', 40)}: ", "dim"))
        for state, text in change.words if whole else abridge(change.words):
            before, after = _BRACKETS[state]
            line.append(before + printable(text).replace("\n", "\\n") + after, _STYLES[state])
        yield line
    for shift in pair.shifts:
        old, new = ("none" if p is None else f"{p:.1%}" for p in (shift.left, shift.right))
        yield Text.assemble((f"{preview(shift.choice, 40)}: ", "dim"), f"{old} → {new}")
