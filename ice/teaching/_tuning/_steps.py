"""Find the steps that can be tuned, and what is known of their right results."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import msgspec

from ice._values import Plain, is_whole, redact
from ice.agents import (
    Taught,
    TunedStep,
    ask_again,
    fingerprint,
    inputs_key,
    portable,
    was_asked_of,
)
from ice.store import Call, Label, Step, is_declared, same_steps, step_of
from ice.teaching._tuning._running import Attempt, Case
from ice.trace import trace

Key = tuple[int, str]
"""A step's number, and the key of some inputs."""


@dataclass(frozen=True)
class Lesson:
    """The right result of a step for one request."""

    step: int
    call: Call
    taught: Taught
    labelled: bool = False
    """Whether a person said so."""
    corrects: bool = False
    """Whether a person said so, and the step gave something else."""

    @property
    def key(self) -> Key:
        return self.step, inputs_key(self.taught.inputs)

    def case(self) -> Case:
        """Return the step alone, as something to run."""

        async def alone() -> Plain:
            return await ask_again(self.call)

        alone.__name__ = str(self.call.step)
        return Case(trace(alone), {}).expect(self.taught.result, exactly=bool(self.call.choices))


class Steps:
    """The steps that the model answered in some attempts, as they are written today."""

    def __init__(self, attempts: Sequence[Attempt], model: str) -> None:
        runs = [[c for c in each.calls.values() if is_tunable(c, model)] for each in attempts]
        shared = same_steps([filter(None, map(step_of, run)) for run in runs])
        groups: defaultdict[tuple[Step, str, str], list[Call]] = defaultdict(list)
        for run, steps in zip(runs, shared, strict=True):
            for call, step in zip(run, steps, strict=True):
                declared = fingerprint(call.args) if is_declared(call) else ""
                groups[step._replace(number=0) if declared else step, call.name, declared].append(
                    call
                )
        self.all: list[TunedStep] = []
        self._calls: list[list[Call]] = []
        for (step, _, declared), calls in groups.items():
            if (found := _untuned(step, declared, calls)) not in self.all:
                self.all.append(found)
                self._calls.append(calls)

    def number(self, call: Call) -> int | None:
        """Return which step a call is, by the rule that applies a tuning."""
        fitting = [
            (len(step.choices), len(step.head + step.tail), number)
            for number, step in enumerate(self.all)
            if step.name == call.step and step.fits(call.name, call.args)
        ]
        return max(fitting)[-1] if fitting else None

    def keys(self, attempt: Attempt) -> set[Key]:
        """Return the inputs that an attempt put to each step."""
        return {each.key for call in attempt.calls.values() if (each := self.lesson(call, None))}

    def lesson(self, call: Call, result: Plain, **kind: bool) -> Lesson | None:
        if (number := self.number(call)) is None:
            return None
        taught = Taught(inputs=self.all[number].inputs(call.args), result=result)
        # A secret must not reach the file.
        whole = is_whole(redact([taught.inputs, result]))
        return Lesson(number, call, taught, **kind) if whole else None

    def from_label(self, label: Label, rerun: Iterable[Call]) -> Lesson | None:
        """Put a label to today's step. `rerun` has today's calls for its run's arguments."""
        for call in self._requests(label, rerun):
            spelt = {choice.strip(): choice for choice in call.choices}
            result = spelt.get(label.expected.strip()) if label.choices else label.expected
            if result is None and label.choices:
                continue
            corrects = label.verdict == "corrected"
            if lesson := self.lesson(call, result, labelled=True, corrects=corrects):
                return lesson
        return None

    def _requests(self, label: Label, rerun: Iterable[Call]) -> Iterable[Call]:
        pairs = zip(self.all, self._calls, strict=True)
        named = [(s, c[0]) for s, c in pairs if (s.name, s.effect) == (label.step, label.effect)]
        named.sort(key=lambda pair: set(pair[0].choices) != set(label.choices))
        for step, call in named:
            choices = {"choices": step.choices or label.choices} if call.choices else {}
            if step.declared and call.args["inputs"].keys() == label.inputs.keys():
                inputs = {name: label.inputs[name] for name in call.args["inputs"]}
                yield msgspec.structs.replace(call, args=call.args | choices | {"inputs": inputs})
            elif not step.declared and label.inputs.keys() == {"prompt"}:
                request = call.args | choices | label.inputs
                if step.fits(label.effect, request):
                    yield msgspec.structs.replace(call, args=request)
        # The prompt has been edited since, but the old one still holds the same input.
        again = [
            call
            for call in rerun
            if (call.step, call.name) == (label.step, label.effect) and not is_declared(call)
            if (lesson := self.lesson(call, None))
            and lesson.taught.inputs["text"] in str(label.inputs.get("prompt"))
        ]
        yield from again if len(again) == 1 else ()


def is_tunable(call: Call, model: str) -> bool:
    named = call.kind == "model" and call.name in ("classify", "write", "complete")
    return named and was_asked_of(call, model)


def _untuned(step: Step, declared: str, calls: list[Call]) -> TunedStep:
    constant = all(call.choices == calls[0].choices for call in calls)
    head, tail = ("", "") if declared else _frame({call.args["prompt"] for call in calls})
    return TunedStep(
        name=step.name,
        effect=calls[0].name,  # type: ignore[arg-type]
        choices=calls[0].choices if constant else [],
        declared=declared,
        head=head,
        tail=tail,
        answered_by=portable(next((call.model for call in calls if call.model), "")),
    )


def _frame(prompts: set[str]) -> tuple[str, str]:
    """Return the head and tail that prompts share, less any words that inputs share by chance."""
    if len(prompts) < 2:
        return "", ""
    head = _up_to_last(r"""[\n:.?!"'>=]\s*""", _shared_start(prompts))
    backwards = _shared_start({prompt[len(head) :][::-1] for prompt in prompts})
    tail = (_up_to_last(r"\n", backwards) or _up_to_last(r"\s", backwards))[::-1]
    # A secret must not reach the file.
    return (head, tail) if redact([head, tail]) == [head, tail] else ("", "")


def _shared_start(texts: set[str]) -> str:
    first, last = min(texts), max(texts)
    differing = (place for place, letter in enumerate(first) if letter != last[place])
    return first[: next(differing, None)]


def _up_to_last(pattern: str, text: str) -> str:
    return text[: max((found.end() for found in re.finditer(pattern, text)), default=0)]
