"""Pair the children of two calls, whatever order they started in."""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Sequence
from typing import TypeAlias

from ice._values import Plain, digest
from ice.replay._words import likeness, vocabulary
from ice.store import Call, Store

MAX_PAIRS = 2_500
"""Past this many candidate pairs, changed calls of one name are paired in starting order."""
_BY_NAME = 3
"""Where a call's name is among its `keys`: the last resort."""

Match: TypeAlias = tuple[Call | None, Call | None]


class Tree:
    """A run's calls, with a hash of each call's request and of all that came of it."""

    def __init__(self, store: Store, reference: str) -> None:
        self.id = store.run(reference).id
        calls = list(store.calls(self.id))
        self.children: defaultdict[int | None, list[Call]] = defaultdict(list)
        for call in calls:
            self.children[call.parent].append(call)
        requests = {call.id: digest(call.name, sorted(call.args.items())) for call in calls}
        wholes: dict[int, str] = {}
        for call in reversed(calls):
            # A replay has nothing under an effect, so that must not tell two effects apart.
            below = () if call.kind else self.children.get(call.id, ())
            parts = sorted(wholes.get(child.id, "") for child in below)
            wholes[call.id] = digest(requests[call.id], outcome(call), parts)
        self.keys: dict[int, tuple[Hashable, ...]] = {}
        """What a call may share with its counterpart, the surest sign first."""
        seen: Counter[tuple[int | None, str]] = Counter()
        for call in calls:
            request, whole = requests[call.id], wholes[call.id]
            seen[call.parent, request] += 1
            # Equal samples keep their places, so that a changed one is compared with what it was.
            self.keys[call.id] = (whole, seen[call.parent, request]), whole, request, call.name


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

    def unpaired() -> tuple[list[Call], list[Call]]:
        taken = {call.id for call in partners.values()}
        return [c for c in left if c.id not in partners], [c for c in right if c.id not in taken]

    for key in range(_BY_NAME + 1):
        if key == _BY_NAME:
            partners |= _by_likeness(*unpaired())
        old, new = unpaired()
        waiting: defaultdict[Hashable, deque[Call]] = defaultdict(deque)
        for call in new:
            waiting[trees[1].keys[call.id][key]].append(call)
        for call in old:
            if queue := waiting.get(trees[0].keys[call.id][key]):
                partners[call.id] = queue.popleft()
    return _merge(left, right, partners)


def _by_likeness(left: list[Call], right: list[Call]) -> dict[int, Call]:
    """Pair changed calls of one name, those with the most words in common first."""
    if not 1 < len(left) * len(right) <= MAX_PAIRS:
        return {}
    words = {id(call): vocabulary(call.args) for call in (*left, *right)}
    candidates = [(old, new) for old in left for new in right if old.name == new.name]
    candidates.sort(key=lambda pair: -likeness(words[id(pair[0])], words[id(pair[1])]))
    partners: dict[int, Call] = {}
    taken = set()
    for old, new in candidates:
        if old.id not in partners and new.id not in taken:
            partners[old.id] = new
            taken.add(new.id)
    return partners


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
