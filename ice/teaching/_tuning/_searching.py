"""Work out from a final answer what the steps should have given, by finding a run that is right."""

import heapq
import itertools
import math
from collections.abc import Iterator

from ice._values import Plain
from ice.agents import log_of
from ice.evals import accepted, is_declined
from ice.replay import misfit
from ice.store import Call, result_of
from ice.teaching._tuning._running import Attempt, Place, Runner
from ice.teaching._tuning._steps import Lesson, Steps, is_tunable

MAX_PAID = 6
"""How many tries of a wrong row may make new effects."""
MAX_TRIES = 200


async def right_attempt(runner: Runner, model: str, first: Attempt) -> Attempt | None:
    """Force other choices on a wrong row, the least surprising first, until it is right."""
    waiting: list[tuple[float, int, dict[Place, Plain]]] = []
    order = itertools.count()
    latest, surprise, paid = first, 0.0, 0
    for _ in range(MAX_TRIES):
        if latest.score >= 1:
            return latest
        for cost, place, result in _other_choices(model, latest):
            heapq.heappush(
                waiting, (surprise + cost, next(order), {**latest.forced, place: result})
            )
        if not waiting or paid >= MAX_PAID:
            break
        surprise, _, forced = heapq.heappop(waiting)
        latest = await runner.run(first.case, forced)
        paid += latest.paid
    # If the last step writes the answer, the expected one is what it should have written.
    for place, call in list(first.calls.items())[-1:]:
        is_text = isinstance(call.result, str) or call.result is None
        if call.name == "write" and is_text and is_tunable(call, model):
            written = accepted(first.case.expected)[0]
            gives_none = is_declined(written) and not misfit(call, None)  # Its way to decline.
            latest = await runner.run(first.case, {place: None if gives_none else written})
    return latest if latest.score >= 1 else None


def lessons_in(steps: Steps, right: Attempt, *, labelled: bool) -> Iterator[Lesson]:
    """Yield what a right attempt vouches for. A forced result hides the faults that led to it."""
    forced = [place for place in right.calls if place in right.forced]
    choices_count = all(right.calls[place].choices for place in forced)
    past_the_last = not forced
    for place, call in right.calls.items():
        past_the_last = past_the_last or place == forced[-1]
        if call.status == "ok" and (past_the_last or (call.choices and choices_count)):
            corrects = labelled and place in forced
            if lesson := steps.lesson(call, result_of(call), labelled=labelled, corrects=corrects):
                yield lesson


def _other_choices(model: str, attempt: Attempt) -> Iterator[tuple[float, Place, Plain]]:
    """Yield each change after those made already, with how much less probable it is."""
    answers = {each.strip().casefold() for each in accepted(attempt.case.expected)}
    for place, call in reversed(attempt.calls.items()):
        if place in attempt.forced:
            return
        if not (call.choices and call.status == "ok" and is_tunable(call, model)):
            continue
        odds = call.result["probabilities"]
        top = max(odds.values())
        for choice in (choice for choice in call.choices if odds[choice] < 1):
            cost = log_of(top) - log_of(odds[choice])
            # Among many choices, the one that is the answer comes first. Between two, it is a
            # mere flip, and the step that was least sure is the likelier to be wrong.
            is_answer = len(call.choices) > 2 and choice.strip().casefold() in answers
            yield -math.inf if is_answer else cost, place, _chosen(call, choice)


def _chosen(call: Call, choice: str) -> Plain:
    odds = {each: float(each == choice) for each in call.choices}
    return call.result | {"probabilities": odds, "method": "forced"}
