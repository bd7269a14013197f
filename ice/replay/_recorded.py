"""A stored run, and which of its calls can be served or forked."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from ice._values import is_whole
from ice.replay._errors import can_revive
from ice.replay._masks import is_only_a_secret
from ice.store import INCOMPLETE, Call, Run, Store, finishing_order


class Recorded:
    """A run and its calls, read once. Any number of replays can share it."""

    def __init__(self, store: Store, reference: str) -> None:
        self.run = store.run(reference)
        self.calls = {call.id: call for call in store.calls(self.run.id)}
        self.finished = [id for id in finishing_order(store, self.run.id) if id in self.calls]
        """The ids of its calls, in finishing order."""
        self.functions = {
            id: store.function(id) for id in {call.function for call in self.calls.values()}
        }
        self.children: defaultdict[int | None, list[Call]] = defaultdict(list)
        for call in self.calls.values():
            self.children[call.parent].append(call)

    @property
    def module(self) -> str | None:
        """The module that its recipe was in, unless it died before storing any call."""
        roots = self.children[None]
        return self.functions[roots[0].function].module if roots else None

    @property
    def lost_calls(self) -> bool:
        """Whether calls were made that are not in the record, as when the disk was full."""
        made = self.run.calls if self.run.status == "ok" else max(self.calls, default=0)
        # Endless recursion can use up a number, and leave no room for the call.
        has_gaps = len(self.calls) < made and not any(
            call.error and call.error["type"] == "RecursionError" for call in self.calls.values()
        )
        return has_gaps or self.run.error == INCOMPLETE

    def ancestors(self, call: Call) -> Iterator[Call]:
        """Yield a call's parent, then that one's, up to the recipe."""
        while call.parent in self.calls and call.parent < call.id:
            yield (call := self.calls[call.parent])

    def subtree(self, call: Call) -> list[Call]:
        """Return a call and everything under it."""
        found = [call]
        for each in found:
            found += self.children.get(each.id, ())
        return found

    def enclosing_effect(self, call: Call) -> Call | None:
        """Return the outermost effect that a call was made inside, if any."""
        effects = [above for above in self.ancestors(call) if above.kind]
        return effects[-1] if effects else None

    def lull(self, call: Call, moment: float) -> float:
        """Return for how long before `moment` no child of `call` had ended."""
        ends = (child.ended for child in self.children.get(call.id, ()))
        return moment - max((end for end in ends if end and end <= moment), default=call.started)

    def was_abandoned(self, call: Call) -> bool:
        """Say whether the recipe itself cancelled a call and went on, as after a race."""
        return call.status == "cancelled" and any(
            above.status == "ok" or (above.error and not above.error.get("fatal"))
            for above in self.ancestors(call)
        )


def unservable(call: Call) -> str | None:
    """Say why a recorded effect has to run again, or return None if it can be served."""
    if call.error:
        return None if can_revive(call.error) else f"failed with {call.error['type']}"
    if call.status != "ok":
        return "was cancelled" if call.status == "cancelled" else "never finished"
    looks_up_a_key = call.kind == "function" and is_only_a_secret(call.result)
    if is_whole(call.result) or (call.may_act and not looks_up_a_key):
        return None
    return "has a result that was redacted or not stored whole"


def refusal(store: Store, run: Run, call: Call | None = None) -> str | None:
    """Say why a run cannot be replayed with its own recipe, or forked at `call`. Runs no code."""
    reason = recipe_refusal(run)
    if reason is None and call is not None:
        above = call
        while above.parent is not None and above.parent < above.id:
            if (above := store.call(run.id, above.parent)).kind:
                reason = inside_effect(call, above)
    return reason


def recipe_refusal(run: Run) -> str | None:
    """Say why the recipe that a run names must not, or cannot, be loaded."""
    if run.imported:
        return (
            f"Run {run.id} was imported, so the code that it names is not run unasked."
            " Name a recipe that you trust, with --recipe."
        )
    if run.recipe is None:
        return (
            f"Run {run.id} has no recipe that can be imported: {run.name} was a notebook cell, an"
            " inner function or a turn of a conversation. Put it in a file, and name it with"
            " --recipe file.py:function."
        )
    place, _, name = run.recipe.rpartition(":")
    if place.endswith(".py") and not Path(place).is_file():
        return (
            f"The recipe of run {run.id} was in {place}, which is gone. If it has moved, say where"
            f" with --recipe path/to/{Path(place).name}:{name}."
        )
    return None


def inside_effect(call: Call, effect: Call) -> str:
    """Explain why a call within an effect cannot be forked."""
    return (
        f"Call {call.id} ({call.name}) was made inside the effect {effect.name}, which a replay"
        f" serves whole and never repeats. Fork call {effect.id} instead."
    )
