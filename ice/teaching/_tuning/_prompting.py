"""Propose examples and instructions for declared steps."""

import itertools
import random
from collections import defaultdict
from collections.abc import Sequence

from ice._text import shorten
from ice._values import as_text, redact
from ice.agents import Agent, Task, Taught, answer_task
from ice.store import result_of
from ice.teaching._tuning._running import Attempt
from ice.teaching._tuning._steps import Lesson, Steps

EXAMPLE_COUNTS = (4, 8, 4)
"""How many examples each candidate set has for a step. A closed step gets one for each choice."""
MAX_EXAMPLES = 16
MAX_EXAMPLE_TEXT = 6_000
"""Characters, for all of a step's examples together."""

_SHOWN_FAILURES = 8

_REWRITE = """\
One step of a program is done by a small language model, which is given the instructions below. \
In the failures, the program's final answer was wrong, perhaps because of this step. Write better \
instructions for it. Keep its task and the form of its result. State general rules, and quote no \
single case. Reply with the new instructions alone."""


def choose_examples(lessons: Sequence[Lesson], count: int, seed: int) -> list[Lesson]:
    """Draw one step's examples: corrections first, then labels, with the choices taking turns."""
    drawn = random.Random(seed).sample(lessons, len(lessons))
    drawn.sort(key=lambda lesson: (not lesson.corrects, not lesson.labelled))
    by_choice: defaultdict[str, list[Lesson]] = defaultdict(list)
    for lesson in drawn:
        by_choice[lesson.taught.result if lesson.call.choices else ""].append(lesson)
    chosen, room = [], MAX_EXAMPLE_TEXT
    for lesson in filter(None, itertools.chain(*itertools.zip_longest(*by_choice.values()))):
        if (size := _size(lesson.taught)) <= room:
            chosen.append(lesson)
            room -= size
    chosen = chosen[: min(MAX_EXAMPLES, max(count, len(by_choice)))]
    return random.Random(seed).sample(chosen, len(chosen))


def _size(taught: Taught) -> int:
    return len(as_text(taught.inputs) + as_text(taught.result))


async def rewrite_instructions(
    stronger: str, steps: Steps, number: int, attempts: Sequence[Attempt]
) -> tuple[str, str] | None:
    """Return a step's instructions and better ones, if it took part in any wrong attempt."""
    calls = [
        (call, attempt)
        for attempt in attempts
        for call in attempt.calls.values()
        if attempt.score < 1 and steps.number(call) == number
    ][:_SHOWN_FAILURES]
    if not calls:
        return None
    failures = [
        {
            "inputs of the step": shorten(as_text(call.args["inputs"]), 1_500),
            "result of the step": shorten(as_text(result_of(call)), 500),
            "final answer": shorten(as_text(attempt.result), 300),
            "right final answer": shorten(as_text(attempt.case.expected), 300),
        }
        for call, attempt in calls
    ]
    old = calls[0][0].args["instructions"]
    task = Task(
        name="rewrite_instructions",
        instructions=_REWRITE,
        examples=(),
        inputs={"instructions": old, "failures": redact([as_text(each) for each in failures])},
        returns={"type": "string"},
        max_tokens=600,
        temperature=0.0,
        thinking=False,
    )
    return old, await answer_task(Agent(stronger), task)
