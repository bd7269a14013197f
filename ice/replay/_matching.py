"""Find the recorded call that a live call stands for: by its path, or else by its request."""

import functools
import threading
from collections import defaultdict, deque
from collections.abc import Iterable
from typing import TypeAlias

from ice._values import digest, is_whole, known_keys, without_secrets
from ice.replay._masks import holds_a_mask, masked_request
from ice.replay._objects import Objects
from ice.replay._recorded import Recorded, unservable
from ice.store import Call
from ice.trace import Effect

_Index: TypeAlias = defaultdict[str, deque[Call]]


class Matcher:
    """Gives each recorded call out once.

    A path is the parent's path, the request, and the ordinal among such siblings. A matched
    parent's recorded id stands for its path, and a queue for the ordinal.
    """

    def __init__(self, recorded: Recorded, module: str) -> None:
        known_keys()
        self._recorded = recorded
        self._requests = {call.id: _request(call) for call in recorded.calls.values()}
        self._by_path: defaultdict[tuple[int | None, str], deque[Call]] = defaultdict(deque)
        self._by_request: dict[int | None, _Index] = {None: self._index(recorded.calls.values())}
        self._answers: dict[str, Call] = {}
        self._matched: dict[int | None, int | None] = {None: None}
        self._nearest: dict[int | None, int | None] = {}
        self._lock = threading.Lock()  # Traced functions may run in threads.
        self._masked = {
            masked_request(call): call.key
            for call in recorded.calls.values()
            if call.key and not is_whole(call.args)
        }
        self.taken: set[int] = set()
        self.objects = Objects(recorded, module)
        self.unsure: dict[int, Call] = {}
        """By live call, a recorded one that may or may not be the same object's."""
        self.served_a_mask = False
        for call in recorded.calls.values():
            request = self._requests[call.id]
            self._by_path[call.parent, request].append(call)
            if call.kind and call.status == "ok" and call.served != "fork":
                self._answers.setdefault(request, call)

    def match(self, call: Call, effect: Effect | None = None) -> Call | None:
        """Take the recorded call with the same path, or else one with the same request."""
        request = _request(call)
        if self.served_a_mask and call.kind and holds_a_mask(call):
            request = self._masked.get(masked_request(call), request)
        take = functools.partial(self._take, call, effect)
        with self._lock:
            branch = self._matched.get(call.parent, self._nearest.get(call.parent))
            found = None
            if call.parent in self._matched:
                found = take(self._by_path.get((branch, request)))
            if found is None and (anywhere := self._by_request[None].get(request)):
                # Its own branch first, or a change in one branch would take another's samples.
                found = take(self._under(branch).get(request)) or take(anywhere)
            if found:
                self._matched[call.id] = found.id
            else:
                self._nearest[call.id] = branch
            return found

    def earlier_answer(self, call: Call) -> Call | None:
        """Return a real answer to the same request, even one that has been given out already."""
        found = self._answers.get(_request(call))
        return found if found and not unservable(found) else None

    def discard(self, calls: Iterable[Call]) -> None:
        """Give these calls to no one."""
        with self._lock:
            self.taken.update(call.id for call in calls)

    def _under(self, branch: int | None) -> _Index:
        if branch is not None and branch not in self._by_request:
            calls = self._recorded.subtree(self._recorded.calls[branch])
            self._by_request[branch] = self._index(sorted(calls, key=lambda call: call.id))
        return self._by_request[branch]

    def _index(self, calls: Iterable[Call]) -> _Index:
        index: _Index = defaultdict(deque)
        for call in calls:
            index[self._requests[call.id]].append(call)
        return index

    def _take(self, live: Call, effect: Effect | None, queue: deque[Call] | None) -> Call | None:
        while queue and queue[0].id in self.taken:
            queue.popleft()
        left = (call for call in queue or () if call.id not in self.taken)
        found = next((call for call in left if self.objects.are_same(call, live)), None)
        if found is None and effect:
            for call in (call for call in queue or () if call.id not in self.taken):
                if (verdict := self.objects.judge(call, live, effect)) == "same":
                    found = call
                    break
                if verdict == "unsure":
                    self.unsure[live.id] = call
        if found:
            self.taken.add(found.id)
        return found


def _request(call: Call) -> str:
    # Stored arguments have lost their secrets, so live ones must lose theirs to be equal.
    return call.key or digest(call.name, without_secrets(call.args))
