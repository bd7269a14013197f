"""The one definition of the same step, which blame, scores, labels and the viewer share."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ice.store._records import Call

MAX_NUMBERED = 8
"""A function that makes more like calls than this in one run is a loop, and is one step."""


class Step(NamedTuple):
    """A declared step's name, or that of the traced function that made an effect.

    The other fields are set only where they tell calls apart. Module, line and ancestors never
    count, so moving or editing a function does not make a new step.
    """

    name: str
    choices: tuple[str, ...] = ()
    number: int = 0
    effect: str = ""
    """The effect's own name, such as `retrieve`, unless it is a model call."""

    def __str__(self) -> str:
        effect = f" > {self.effect}" if self.effect else ""
        return self.name + effect + (f" #{self.number}" if self.number else "")


def step_of(call: Call) -> Step | None:
    """Return all that is stored about a call's step. A call that is no effect has none."""
    if call.step is None:
        return None
    effect = "" if call.kind == "model" else call.name
    return Step(call.step, tuple(call.choices), call.step_number or 0, effect)


def same_steps(runs: Sequence[Iterable[Step]]) -> list[list[Step]]:
    """Given each run's `step_of` its calls, in order, return steps that are equal across runs."""
    places = [[step._replace(number=0) for step in run] for run in runs]
    runs_with = Counter(place for run in places for place in set(run))
    # Choices that only one run has may come from its data, so they cannot tell steps apart.
    rare = Counter(place.name for place, count in runs_with.items() if count == 1 and place.choices)
    general = {
        place: place._replace(choices=()) if count == 1 and rare[place.name] > 1 else place
        for place, count in runs_with.items()
    }
    places = [[general[place] for place in run] for run in places]
    most: defaultdict[Step, int] = defaultdict(int)
    for run in places:
        for place, count in Counter(run).items():
            most[place] = max(most[place], count)
    return [_numbered(run, most) for run in places]


def _numbered(run: list[Step], most: dict[Step, int]) -> list[Step]:
    seen: Counter[Step] = Counter()
    steps = []
    for place in run:
        seen[place] += 1
        steps.append(place._replace(number=seen[place] * (1 < most[place] <= MAX_NUMBERED)))
    return steps
