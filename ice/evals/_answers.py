"""Find what there is to score in a run: a field, a step's result, or probabilities."""

import math
from collections.abc import Iterable, Iterator, Sequence

from ice._values import MARK, UNKNOWN, Plain, as_text
from ice.store import Call, same_steps, step_of


def is_declined(value: Plain) -> bool:
    if not isinstance(value, str):
        return False
    return value.strip(" .\n").replace("’", "'").casefold() == UNKNOWN.casefold()


def probabilities_in(value: Plain) -> dict[str, float] | None:
    """Return the probability of each choice, if that is what a stored value holds."""
    if not isinstance(value, dict):
        return None
    pairs = value["items"] if value.get(MARK) == "dict" else value.items()
    if isinstance(inner := value.get("probabilities"), dict):  # As a `classify` is stored.
        pairs = inner.items()
    odds = {as_text(choice).strip(): p for choice, p in pairs}
    are_odds = len(odds) > 1 and all(type(p) is float and 0 <= p <= 1 for p in odds.values())
    return odds if are_odds and math.isclose(sum(odds.values()), 1, abs_tol=1e-6) else None


def best(odds: dict[str, float]) -> str:
    return max(odds, key=odds.__getitem__)


def field_of(value: Plain, path: str) -> Plain:
    """Return a part of a value, such as `verdict.label` or `0`, or raise `LookupError`."""
    for name in path.split("."):
        if isinstance(value, list) and name.isdecimal():
            value = value[int(name)]
        elif isinstance(value, dict):
            value = value[name]
        else:
            raise LookupError(name)
    return value


def calls_of(calls: Sequence[Call], step: str) -> list[Call]:
    """Return the calls of a function with this name, or else of a step such as `check #2`."""
    if named := [call for call in calls if call.name == step]:
        return named
    effects = [(call, found) for call in calls if (found := step_of(call))]
    [steps] = same_steps([[found for _, found in effects]])
    return [call for (call, _), same in zip(effects, steps, strict=True) if str(same) == step]


def passages_in(values: Iterable[Plain]) -> Iterator[str]:
    """Yield what names each passage among some results: a title, a source, or the text itself."""
    for value in values:
        if isinstance(value, list):
            yield from passages_in(value)
        elif isinstance(value, dict):
            yield from (as_text(value[key]) for key in ("title", "source", "id") if key in value)
        else:
            yield as_text(value)
