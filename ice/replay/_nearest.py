"""Say how a new effect differs from the recorded one that is most like it."""

from collections.abc import Container

from ice._text import shorten
from ice._values import redact
from ice.replay._recorded import Recorded, unservable
from ice.replay._words import as_text, compare, inline, likeness, vocabulary
from ice.store import Call, Run
from ice.trace import differences


def explain_new_effect(
    call: Call, found: Call | None, recorded: Recorded, taken: Container[int]
) -> str:
    """Return the message of a strict replay that has met `call`."""
    cause = other_release(recorded.run) or _cause(call, found, recorded, taken)
    return (
        f"The strict replay of {recorded.run.id} met a new effect, {call.name}. {cause}\n"
        f"To run it, leave out --strict: ice replay {recorded.run.id}"
    )


def other_release(run: Run) -> str | None:
    """Say so if a run is of a shipped recipe as the first release had it."""
    if "thinking" in run.settings or not (run.recipe or "").startswith("ice.recipes"):
        return None
    return (
        f"Run {run.id} was made by an earlier release, in which `{run.name}` had other prompts, so"
        " the model has to be asked again."
    )


def _cause(call: Call, found: Call | None, recorded: Recorded, taken: Container[int]) -> str:
    if found:
        return f"It is recorded as call {found.id}, but that {unservable(found) or 'failed'}."
    args = redact(call.args)
    alike = [each for each in recorded.calls.values() if each.kind and each.name == call.name]
    if not alike:
        return f"The run has no {call.name} at all. It asks: {shorten(as_text(args), 300)}"
    words = vocabulary(args)
    nearest = max(
        alike, key=lambda each: (likeness(words, vocabulary(each.args)), each.id not in taken)
    )
    if nearest.key == call.key and differences(nearest.owner, call.owner):
        return f"It asks what call {nearest.id} did, but of another object or function."
    if nearest.key == call.key:
        return f"It repeats call {nearest.id}, more often than the run did."
    lines = [
        f"  {name}: {inline(compare(as_text(nearest.args.get(name)), as_text(args.get(name))))}"
        for name in nearest.args | args
        if nearest.args.get(name) != args.get(name)
    ]
    if not lines:
        return f"It asks what call {nearest.id} did, but of another model or with another secret."
    return "\n".join([f"The nearest is call {nearest.id}, [-recorded-] and {{+new+}}:", *lines])
