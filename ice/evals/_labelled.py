"""Score steps by their labels."""

from collections import defaultdict
from collections.abc import Iterable

from ice.evals._statistics import Interval, score_interval
from ice.store import Label


def step_accuracy(labels: Iterable[Label]) -> dict[str, Interval]:
    """Return, for each step, the share of its labelled calls that were right."""
    marks: defaultdict[str, list[bool]] = defaultdict(list)
    for each in labels:
        marks[each.step].append(each.verdict == "right")
    return {step: share for step in marks if (share := score_interval(marks[step]))}
