"""Pair the children of two calls, whatever order they started in."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from typing import TypeAlias

from ice._values import Plain, digest
from ice.replay._words import likeness, vocabulary
from ice.store import Call, Store

MAX_PAIRS = 2_500
"""Past this many candidate pairs, changed calls of one name are paired in starting order."""

Match: TypeAlias = tuple[Call | None, Call | None]


class Tree:
    """A run's calls, with a hash of each call's request and of all that came of it."""

    def __init__(self, store: Store, reference: str) -> None:
        self.id = store.run(reference).id
        calls = list(store.calls(self.id))
        self.children: defaultdict[int | None, list[Call]] = defaultdict(list)
        for call in calls:
            self.children[call.parent].append(call)
        self.requests = {call.id: digest(call.name, sorted(call.args.items())) for call in calls}
        self.wholes: dict[int, str] = {}
        for call in reversed(calls):
            # A replay has nothing under an effect, so that must not tell two effects apart.
            below = () if call.kind else self.children.get(call.id, ())
            parts = sorted(self.wholes.get(child.id, "") for child in below)
            self.wholes[call.id] = digest(self.requests[call.id], outcome(call), parts)


def outcome(call: Call) -> tuple[str, Plain]:
    """Return how a call ended, leaving out what differs from run to run, such as a traceback."""
    if call.error:
        return "error", f"{call.error['type']}: {call.error['message']}"
    return ("ok", call.result) if call.status == "ok" else (call.status, f"({call.status})")


def align(left: Sequence[Call], right: Sequence[Call], trees: tuple[Tree, Tree]) -> list[Match]:
    """Return pairs in the left's order, with what only the right has after what preceded it."""
    if len(left) == len(right) == 1 and left[0].name == right[0].name:
        return [(left[0], right[0])]
    partners: dict[int, Call] = {}
    ordinals = {
        id(call): n
        for tree, calls in zip(trees, (left, right), strict=True)
        for call, n in _numbered(calls, tree)
    }
    keys: list[Callable[[Call, Tree], Hashable]] = [
        # Equal samples keep their places, so that a changed one is compared with what it was.
        lambda call, tree: (tree.wholes[call.id], ordinals[id(call)]),
        lambda call, tree: tree.wholes[call.id],
        lambda call, tree: tree.requests[call.id],
    ]
    lone_left, lone_right = list(left), list(right)
    for key in keys:
        lone_left, lone_right = _pair_by(key, lone_left, lone_right, trees, partners)
    if 1 < len(lone_left) * len(lone_right) <= MAX_PAIRS:
        lone_left, lone_right = _pair_by_likeness(lone_left, lone_right, partners)
    _pair_by(lambda call, tree: call.name, lone_left, lone_right, trees, partners)
    return _merge(left, right, partners)


def _numbered(calls: Sequence[Call], tree: Tree) -> list[tuple[Call, int]]:
    seen: Counter[str] = Counter()
    numbered = []
    for call in calls:
        seen[tree.requests[call.id]] += 1
        numbered.append((call, seen[tree.requests[call.id]]))
    return numbered


def _pair_by(
    key: Callable[[Call, Tree], Hashable],
    left: list[Call],
    right: list[Call],
    trees: tuple[Tree, Tree],
    partners: dict[int, Call],
) -> tuple[list[Call], list[Call]]:
    waiting: defaultdict[Hashable, deque[Call]] = defaultdict(deque)
    for call in right:
        waiting[key(call, trees[1])].append(call)
    for call in left:
        if queue := waiting.get(key(call, trees[0])):
            partners[call.id] = queue.popleft()
    return _unpaired(left, right, partners)


def _pair_by_likeness(
    left: list[Call], right: list[Call], partners: dict[int, Call]
) -> tuple[list[Call], list[Call]]:
    words = {id(call): vocabulary(call.args) for call in (*left, *right)}
    candidates = [(old, new) for old in left for new in right if old.name == new.name]
    candidates.sort(key=lambda pair: -likeness(words[id(pair[0])], words[id(pair[1])]))
    taken = set()
    for old, new in candidates:
        if old.id not in partners and new.id not in taken:
            partners[old.id] = new
            taken.add(new.id)
    return _unpaired(left, right, partners)


def _unpaired(
    left: Sequence[Call], right: Sequence[Call], partners: dict[int, Call]
) -> tuple[list[Call], list[Call]]:
    taken = {call.id for call in partners.values()}
    return (
        [call for call in left if call.id not in partners],
        [call for call in right if call.id not in taken],
    )


def _merge(left: Sequence[Call], right: Sequence[Call], partners: dict[int, Call]) -> list[Match]:
    owners = {new.id: old for old, new in partners.items()}
    following: defaultdict[int | None, list[Match]] = defaultdict(list)
    anchor = None
    for call in right:
        if call.id in owners:
            anchor = owners[call.id]
        else:
            following[anchor].append((None, call))
    merged: list[Match] = []
    added = following[None]
    for call in left:
        if call.id in partners:  # What was removed comes before what took its place.
            merged += added
            added = following[call.id]
        merged.append((call, partners.get(call.id)))
    return merged + added
