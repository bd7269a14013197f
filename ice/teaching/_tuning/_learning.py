"""Try changes, and keep those that help on rows that they were not learnt from."""

import random
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from ice.agents import Calibration, TunedStep, Tuning
from ice.evals import p_value
from ice.teaching._tuning._calibrating import calibrate, threshold
from ice.teaching._tuning._prompting import EXAMPLE_COUNTS, choose_examples, rewrite_instructions
from ice.teaching._tuning._running import Attempt, Case, Runner
from ice.teaching._tuning._steps import Key, Lesson, Steps

MIN_ROWS = 10
FOLDS = 5
MAX_TRIED_ROWS = 40
"""How many rows each candidate prompt is tried on, before the best goes on to the others."""
CHANCE = 0.25
"""The largest p-value at which a gain is kept: three rows fixed and none broken."""


Scores = dict[Case, float]


@dataclass
class Learner:
    """Holds the tuning so far, and each row's score under it."""

    runner: Runner
    steps: Steps
    tuning: Tuning
    first: dict[Case, Attempt]
    """The rows, as they run with no tuning."""
    lessons: dict[Key, Lesson]
    touched: dict[Case, set[Key]]
    """The inputs that each row puts to each step. No row is measured on a lesson about those."""
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.rows = random.Random(0).sample(list(self.first), len(self.first))
        self.scores: Scores = {case: attempt.score for case, attempt in self.first.items()}
        """Only of rows that nothing which was kept has learnt from."""

    async def learn_prompts(self, stronger: str | None) -> None:
        """Choose examples and instructions on half of the rows, and check them on the others."""
        declared = [number for number, step in enumerate(self.steps.all) if step.declared]
        own, aside = self.rows[::2], self.rows[1::2]
        lessons = self._apart_from(aside)
        candidates: list[tuple[Tuning, set[Key]]] = []
        for seed, count in enumerate(EXAMPLE_COUNTS):
            chosen = {n: choose_examples(_of(n, lessons), count, seed) for n in declared}
            tuning = _changed(self.tuning, {n: _showing(chosen[n]) for n in declared})
            if tuning != self.tuning and tuning not in (each for each, _ in candidates):
                candidates.append((tuning, {lesson.key for n in chosen for lesson in chosen[n]}))
        tried = await self._try(candidates, own)
        if stronger and (rewritten := await self._rewritten(stronger, declared, own)):
            bases = [
                (self.tuning, set[Key]()),
                *(each[1:] for each in sorted(tried, key=_gain)[-1:]),
            ]
            tried += await self._try([(_changed(t, rewritten), used) for t, used in bases], own)
        if not tried:
            if declared:
                self.notes.append("No right run or label gave an example to show.")
            return
        gain, best, _ = max(tried, key=_gain)
        if gain < 0:
            self.notes.append("Not kept: new prompts, which did worse than the old.")
            return
        found = await self._scores("Checking the best prompts", aside, best)
        if self._helps("new prompts", found):
            self.tuning, self.scores = best, found

    async def learn_choices(self, precision: float) -> None:
        """Calibrate closed steps. Each fold of the rows is scored by what the others taught."""
        lessons = [
            lesson for lesson in self.lessons.values() if self.steps.all[lesson.step].choices
        ]
        if not lessons:
            return
        odds = await self._odds(lessons, self.tuning)
        found: Scores = {}
        checked: dict[Key, Mapping[str, float]] = {}
        for fold in range(FOLDS):
            rows = self.rows[fold::FOLDS]
            known = {lesson.key for lesson in self._apart_from(rows)}
            tuning = await self._calibrated([each for each in lessons if each.key in known], odds)
            measured = [case for case in rows if case in self.scores]
            found |= await self._scores(f"Checking fold {fold + 1} of {FOLDS}", measured, tuning)
            checked |= await self._odds([each for each in lessons if each.key not in known], tuning)
        if self._helps("calibration", found):
            self.tuning, self.scores = await self._calibrated(lessons, odds), found
            odds = checked
        for number in sorted({lesson.step for lesson in lessons}):
            self._set_threshold(number, _of(number, lessons), odds, precision)

    def apply_corrections(self, *, as_examples: bool) -> None:
        """Make each corrected input give its labelled result, whatever else was kept."""
        for number, step in enumerate(self.tuning.steps):
            lessons = [each for each in _of(number, self.lessons.values()) if each.corrects]
            step.corrections = [lesson.taught for lesson in lessons]
            if as_examples and step.declared:
                examples = choose_examples(lessons, max(EXAMPLE_COUNTS), seed=0)
                step.examples = [lesson.taught for lesson in examples]

    def _apart_from(self, rows: Sequence[Case]) -> list[Lesson]:
        touched = {key for case in rows for key in self.touched[case]}
        return [lesson for key, lesson in self.lessons.items() if key not in touched]

    async def _scores(self, doing: str, rows: Sequence[Case], tuning: Tuning) -> Scores:
        return {each.case: each.score for each in await self.runner.run_all(doing, rows, tuning)}

    async def _try(
        self, candidates: Sequence[tuple[Tuning, set[Key]]], rows: Sequence[Case]
    ) -> list[tuple[float, Tuning, set[Key]]]:
        """Put before each candidate its mean gain, on rows other than its own examples."""
        tried = []
        for number, (tuning, used) in enumerate(candidates, 1):
            fair = [case for case in rows if not self.touched[case] & used][:MAX_TRIED_ROWS]
            found = await self._scores(
                f"Trying prompts, {number} of {len(candidates)}", fair, tuning
            )
            gain = sum(found[case] - self.scores[case] for case in fair) / max(1, len(fair))
            tried.append((gain, tuning, used))
        return tried

    async def _rewritten(
        self, stronger: str, declared: Sequence[int], rows: Sequence[Case]
    ) -> dict[int, dict[str, object]]:
        attempts = [self.first[case] for case in rows]
        return {
            number: {"old_instructions": pair[0], "instructions": pair[1]}
            for number in declared
            if (pair := await rewrite_instructions(stronger, self.steps, number, attempts))
        }

    def _helps(self, change: str, found: Scores) -> bool:
        differences = [found[case] - self.scores[case] for case in found]
        fixed, broken = sum(d > 0 for d in differences), sum(d < 0 for d in differences)
        helps = sum(differences) > 0 and p_value(differences) <= CHANCE + 1e-9
        outcome = f"{change}, which fixed {fixed} and broke {broken} of {len(found)} rows put aside"
        doubt = " That may be chance, and more rows would tell." * (sum(differences) > 0)
        self.notes.append(f"Kept: {outcome}." if helps else f"Not kept: {outcome}.{doubt}")
        return helps

    async def _odds(
        self, lessons: Sequence[Lesson], tuning: Tuning
    ) -> dict[Key, Mapping[str, float]]:
        """Return the probabilities that a tuning gives for each lesson's request."""
        cases = [lesson.case() for lesson in lessons]
        attempts = await self.runner.run_all("Weighing the choices", cases, tuning)
        return {
            lesson.key: call.result["probabilities"]
            for lesson, attempt in zip(lessons, attempts, strict=True)
            for call in attempt.calls.values()
            if call.status == "ok"
        }

    async def _calibrated(
        self, lessons: Sequence[Lesson], odds: Mapping[Key, Mapping[str, float]]
    ) -> Tuning:
        found: dict[int, Calibration | None] = {}
        for number, step in enumerate(self.tuning.steps):
            # A step's own examples would make the model look better than it is.
            own = [
                e for e in _of(number, lessons) if e.key in odds and e.taught not in step.examples
            ]
            found[number] = await calibrate(step.choices, [(e.taught, odds[e.key]) for e in own])
        return _changed(self.tuning, {number: {"calibration": found[number]} for number in found})

    def _set_threshold(
        self,
        number: int,
        lessons: Sequence[Lesson],
        odds: Mapping[Key, Mapping[str, float]],
        precision: float,
    ) -> None:
        step = self.tuning.steps[number]
        answers = [
            (max(given.values()), max(given, key=given.__getitem__) == lesson.taught.result)
            for lesson in lessons
            if (given := odds.get(lesson.key)) and lesson.taught not in step.examples
        ]
        if (least := threshold(answers, precision)) is None:
            self.notes.append(f"{step.name} has no threshold: none shows {precision:.0%} right.")
            return
        step.threshold = least
        sure = [right for confidence, right in answers if confidence >= least]
        self.notes.append(
            f"{step.name} is unsure under {least:.1%}. It was sure of {len(sure)} of"
            f" {len(answers)} inputs put aside, and right on {sum(sure)} of those."
        )


def _of(number: int, lessons: Collection[Lesson]) -> list[Lesson]:
    return [lesson for lesson in lessons if lesson.step == number]


def _gain(tried: tuple[float, Tuning, set[Key]]) -> float:
    return tried[0]


def _showing(lessons: Sequence[Lesson]) -> dict[str, object]:
    return {"examples": [lesson.taught for lesson in lessons]}


def _changed(tuning: Tuning, changes: Mapping[int, Mapping[str, object]]) -> Tuning:
    steps: list[TunedStep] = [
        replace(step, **changes.get(number, {})) for number, step in enumerate(tuning.steps)
    ]
    return replace(tuning, steps=steps)
