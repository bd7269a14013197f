"""Make, list and remove labels."""

import itertools
import time
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from ice._values import UNKNOWN, Plain, as_text, capture, is_whole
from ice.errors import IceError, UsageError
from ice.evals import Interval, score_interval
from ice.replay import Fork, Recorded, require_fit, result_to_edit
from ice.store import (
    Call,
    Label,
    Store,
    delete_label,
    inputs_of,
    is_declared,
    latest_labels,
    read_labels,
    result_of,
    write_label,
)

UNSET: Any = object()


def label(
    store: Store,
    run: str,
    call: int = 1,
    *,
    right: bool | None = None,
    choose: str | None = None,
    result: Any = UNSET,
) -> Label:
    """Say that a call was right or wrong, or what it should have chosen or returned.

    Call 1 is the whole run. The label replaces any earlier one on that call.
    """
    if (right is not None) + (choose is not None) + (result is not UNSET) != 1:
        raise UsageError("Give one verdict: --right, --wrong, --choose CHOICE or --result JSON.")
    recorded = Recorded(store, run)
    subject = _subject(recorded, call, closed=choose is not None)
    if subject.status == "running" or (right and subject.status != "ok"):
        raise UsageError(f"Call {call} has no result to judge: its status is {subject.status}.")
    gave = result_of(subject)
    if right is None:
        expected = _checked(recorded, subject, result if choose is None else choose)
        right = subject.status == "ok" and expected == gave
        known = True
    else:
        expected, known = gave if right else None, right
    made = Label(
        run=recorded.run.id,
        call=call,
        created=time.time(),
        step=subject.step or subject.name,
        effect=subject.name if subject.kind else "",
        choices=subject.choices,
        inputs=inputs_of(subject),
        result=gave,
        verdict="right" if right else "corrected" if known else "wrong",
        expected=expected,
        recipe=recorded.run.name,
        arguments=recorded.run.args,
    )
    write_label(store, made)
    return made


def how_to_correct(store: Store, run: str, call: int, text: str | None = None) -> str:
    """Tell the user what to give as a call's right result, which may be the `text` they typed."""
    return result_to_edit(_subject(Recorded(store, run), call, closed=False), text)


def label_fork(store: Store, fork: str) -> Label:
    """Accept what a fork changed, as a label on the call of the run that it came from."""
    run = store.run(fork)
    if not (run.origin and (change := run.fork)):
        raise UsageError(
            f"Run {run.id} is not a fork. Name a call and a verdict, such as: ice label"
            f" {run.id[:8]} 1 --right"
        )
    given = {name: change[name] for name in ("choose", "result") if name in change}
    return label(store, run.origin, change["call"], **given)


def unlabel(store: Store, run: str, call: int = 1) -> Label:
    """Remove the label on a call, and return it. The run may have been pruned."""
    start = store.run(run).id if run == "last" else run.strip().lower()
    found = [each for each in read_labels(store, run=start) if start and each.call == call]
    if not found:
        raise IceError(f"Call {call} of run {run!r} has no label. `ice labels` lists them.")
    if len(found) > 1:
        raise IceError(f"More than one labelled run starts with {run!r}. Give more of its id.")
    delete_label(store, found[0])
    return found[0]


def labels(store: Store, *, step: str | None = None, run: str | None = None) -> list[Label]:
    """Return the labels of one step, of one run, or all of them, oldest first."""
    return read_labels(store, step=step, run=store.run(run).id if run == "last" else run)


def contradictions(labels: Iterable[Label]) -> list[tuple[Label, Label]]:
    """Return each label that a later one on the same inputs overrules, with that later one."""
    alike: defaultdict[str, list[Label]] = defaultdict(list)
    for each in labels:
        alike[each.key].append(each)
    return [
        (earlier, later)
        for group in alike.values()
        for earlier, later in itertools.pairwise(group)
        if _disagree(earlier, later)
    ]


def step_accuracy(labels: Iterable[Label]) -> dict[str, Interval]:
    """Return, for each step, the share of its labelled calls that were right."""
    marks: defaultdict[str, list[bool]] = defaultdict(list)
    for each in labels:
        marks[each.step].append(each.verdict == "right")
    return {step: share for step in marks if (share := score_interval(marks[step]))}


def row_inputs(label: Label) -> dict[str, Plain]:
    """Return what would run a label's call again. A whole run needs none of its defaults."""
    return label.arguments if label.call == 1 and not label.effect else label.inputs


def label_rows(labels: Iterable[Label]) -> list[dict[str, Plain]]:
    """Return a data set of the labels that know the right result: their inputs, and `expected`."""
    return [
        row_inputs(each) | {"expected": _as_cell(each)}
        for each in latest_labels(labels).values()
        if each.verdict != "wrong"
    ]


def _as_cell(label: Label) -> Plain:
    if label.expected is None:  # An empty cell would be refused.
        return UNKNOWN
    return label.expected.strip() if label.choices else label.expected


def _disagree(one: Label, other: Label) -> bool:
    match [each for each in (one, other) if each.verdict == "wrong"]:
        case []:
            return bool(one.expected != other.expected)
        case [wrong]:
            return bool(wrong.result == (other if wrong is one else one).expected)
    return False


def _subject(recorded: Recorded, id: int, *, closed: bool) -> Call:
    """Return the call to copy: a declared step stands for its request to the model."""
    run = recorded.run.id
    if (call := recorded.calls.get(id)) is None:
        raise IceError(f"Run {run} has no call {id}. `ice show {run}` lists its calls.")
    if closed and not call.choices:
        inside = [each for each in recorded.subtree(call) if each.choices]
        if len(inside) != 1:
            found = ", ".join(str(each.id) for each in inside[:10])
            cure = f"Name one of those within it: {found}." if inside else "Use --result JSON."
            raise UsageError(f"Call {id} is {call.name}, not classify. {cure}")
        return inside[0]
    children = recorded.children.get(id, [])
    return children[0] if len(children) == 1 and is_declared(children[0]) else call


def _checked(recorded: Recorded, call: Call, given: Any) -> Plain:
    """Return a result that the call could have given, as a label holds it."""
    result = capture(given, whole=True)
    if not is_whole(result):
        raise UsageError("The result must be JSON data, a dataclass or a pydantic model.")
    if call.choices:
        odds = isinstance(result, dict | list)
        fork = Fork(call.id, result) if odds else Fork(call.id, choose=as_text(result) or "null")
        forced = fork.resolve(recorded)[1]["probabilities"]
        return max(forced, key=forced.get)
    require_fit(call, result)
    return result
