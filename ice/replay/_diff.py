"""Compare two runs, call by call."""

from typing import Literal

import msgspec

from ice._values import Plain, dumps
from ice.replay._alignment import Match, Tree, align, outcome
from ice.replay._words import Piece, as_text, compare
from ice.store import Call, Store


class Change(msgspec.Struct, frozen=True):
    """How an argument or a result differs. An error or a status stands in for a result."""

    part: Literal["argument", "result"]
    name: str | None
    words: list[Piece]


class Shift(msgspec.Struct, frozen=True):
    """A choice's probability in each run; None where it was not offered."""

    choice: str
    left: float | None
    right: float | None


class CallPair(msgspec.Struct):
    """A call of one run beside its counterpart in the other."""

    depth: int
    name: str
    kind: str | None
    left: int | None
    right: int | None
    state: Literal["same", "changed", "added", "removed"]
    served: str | None
    """Where the right call's result came from, if it did not really run."""
    changes: list[Change] = []
    shifts: list[Shift] = []
    inside: bool = False
    """Whether anything under it differs."""


class Diff(msgspec.Struct, frozen=True):
    """Every call of two runs, depth first."""

    left: str
    right: str
    equal: bool
    first: int | None
    """The index of the pair where the runs first part."""
    pairs: list[CallPair]


def diff(store: Store, left: str, right: str) -> Diff:
    """Align two runs, each given as an id, a unique prefix or `last`."""
    trees = Tree(store, left), Tree(store, right)
    roots = trees[0].children[None], trees[1].children[None]
    # The recipes are compared whatever they are called.
    one_each = len(roots[0]) == len(roots[1]) == 1
    matches = [(roots[0][0], roots[1][0])] if one_each else align(*roots, trees)
    pairs: list[CallPair] = []
    first = None
    # An int on the stack closes the pair with that index. A loop, since recipes recurse deeply.
    stack: list[Match | int] = [*reversed(matches)]
    above: list[CallPair] = []
    while stack:
        item = stack.pop()
        if isinstance(item, int):
            pair = above.pop()
            # A different result is the cause only if nothing inside the call came first.
            if first is None and pair.state != "same":
                first = item
            if above and (pair.inside or pair.state != "same"):
                above[-1].inside = True
            continue
        pair = _pair(*item, len(above))
        if first is None and _starts_differently(pair):
            first = len(pairs)
        stack += [len(pairs), *reversed(_children(*item, trees))]
        pairs.append(pair)
        above.append(pair)
    return Diff(trees[0].id, trees[1].id, first is None, first, pairs)


def _starts_differently(pair: CallPair) -> bool:
    return pair.state in ("added", "removed") or any(c.part == "argument" for c in pair.changes)


def _children(left: Call | None, right: Call | None, trees: tuple[Tree, Tree]) -> list[Match]:
    if left and right and (left.served or right.served):  # Its body did not run.
        return []
    old = trees[0].children.get(left.id, []) if left else []
    new = trees[1].children.get(right.id, []) if right else []
    return align(old, new, trees) if old or new else []


def _pair(left: Call | None, right: Call | None, depth: int) -> CallPair:
    if right is None:
        assert left
        return CallPair(depth, left.name, left.kind, left.id, None, "removed", None)
    if left is None:
        return CallPair(depth, right.name, right.kind, None, right.id, "added", right.served)
    changes = [
        Change("argument", name, _words(left.args.get(name, ""), right.args.get(name, "")))
        for name in left.args | right.args
        if left.args.get(name, ...) != right.args.get(name, ...)
    ]
    shifts = []
    if (old := outcome(left)) != (new := outcome(right)):
        shifts = _shifts(left, right)
        if not shifts:
            changes.append(Change("result", None, _words(old[1], new[1])))
    name = left.name if left.name == right.name else f"{left.name} → {right.name}"
    state: Literal["same", "changed"] = (
        "changed" if changes or shifts or left.name != right.name else "same"
    )
    return CallPair(
        depth, name, right.kind, left.id, right.id, state, right.served, changes, shifts
    )


def _words(left: Plain, right: Plain) -> list[Piece]:
    old, new = as_text(left), as_text(right)
    return compare(old, new) if old != new else compare(dumps(left), dumps(right))  # 5 and "5".


def _shifts(left: Call, right: Call) -> list[Shift]:
    if not all(call.choices and call.status == "ok" for call in (left, right)):
        return []
    old, new = left.result["probabilities"], right.result["probabilities"]
    if old == new:
        return []
    return [Shift(choice, old.get(choice), new.get(choice)) for choice in old | new]
