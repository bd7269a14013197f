"""Decide which `classify` calls of different rows are the same step."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ice.replay import Recorded
from ice.store import Call

MAX_NUMBERED = 8
"""A place that classifies more often than this in one run is a loop, and is one step."""


class Place(NamedTuple):
    """Where a call was made. `number` tells apart several made there in one run, from 1."""

    path: tuple[str, ...]
    choices: tuple[str, ...]
    number: int = 0

    @property
    def name(self) -> str:
        return "".join([*self.path[-1:], f" #{self.number}" if self.number else ""])


def place_of(call: Call, recorded: Recorded) -> Place:
    """Return the functions above a call, each named once however they recurse, and its choices."""
    names = [above.name for above in recorded.ancestors(call)]
    outer = [name for name in dict.fromkeys(reversed(names)) if name != names[0]]
    return Place((*outer, *names[:1]), tuple(call.choices))


def steps_of(rows: Sequence[Sequence[Place]]) -> Iterator[list[Place]]:
    """For each row's places, in starting order, yield the step that each belongs to."""
    rows_with = Counter(place for row in rows for place in set(row))
    # Choices that only one row has may come from its data, so they cannot tell steps apart.
    variants = Counter(place.path for place, count in rows_with.items() if count == 1)
    general = {
        place: place._replace(choices=()) if count == 1 and variants[place.path] > 1 else place
        for place, count in rows_with.items()
    }
    most: defaultdict[Place, int] = defaultdict(int)
    for row in rows:
        for place, count in Counter(map(general.__getitem__, row)).items():
            most[place] = max(most[place], count)
    for row in rows:
        seen: Counter[Place] = Counter()
        steps = []
        for place in map(general.__getitem__, row):
            seen[place] += 1
            numbered = 1 < most[place] <= MAX_NUMBERED
            steps.append(place._replace(number=seen[place]) if numbered else place)
        yield steps
