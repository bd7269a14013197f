"""Run rows under a tuning, or with some results forced, paying for each request only once."""

import copy
import logging
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

from ice import settings
from ice._values import Plain, is_whole, restore
from ice.agents import Tuning
from ice.evals import Scorer, attempt, load_scorer, mark_run, width, work_through
from ice.replay import RecipeFunction
from ice.store import Call, Run
from ice.trace import Effect, Outcome, Recording

T = TypeVar("T")
R = TypeVar("R")

Place: TypeAlias = tuple[str, int]
"""An effect's key, and how many effects of its run had that key before it."""

_REPORT_SECONDS = 10

logger = logging.getLogger("ice")


@dataclass(eq=False)
class Case:
    """A row of the data, or a label: something to run, and the answer that it should give."""

    function: RecipeFunction
    args: Mapping[str, Any]
    scorer: Scorer | None = None
    expected: Plain = None
    data: Mapping[str, Plain] = field(default_factory=dict)
    """The row's columns, which its scorer reads."""
    seen: dict[Place, Outcome] = field(default_factory=dict)
    """Its own effects, so that no tool acts twice and no sample is drawn twice."""

    def expect(self, result: Plain, *, exactly: bool = False) -> "Case":
        """Score it against a label."""
        equal = exactly or not isinstance(result, str)
        self.scorer = load_scorer(_equal_to(result) if equal else "auto", "expected")
        self.expected, self.data = result, {"expected": result}
        return self

    async def score(self, run: Run, error: str | None, calls: Sequence[Call]) -> float:
        if self.scorer is None:
            return 0.0
        return (await mark_run([self.scorer], run, self.data, error, calls)).score or 0.0


def _equal_to(result: Plain) -> Callable[[Plain, Plain], bool]:
    return lambda answer, expected: bool(answer == result)


@dataclass
class Attempt:
    """One run of a case. It is not stored, though its model calls are, in the cache."""

    case: Case
    forced: Mapping[Place, Plain]
    calls: dict[Place, Call] = field(default_factory=dict)
    """Its steps' effects, in order."""
    result: Plain = None
    score: float = 0.0
    paid: bool = False
    """Whether it made an effect that no earlier attempt had."""


class Runner:
    """Runs cases, and remembers what the model has said to any of them."""

    def __init__(self, timeout: float | None) -> None:
        self._timeout = timeout
        self._answers: dict[Place, Outcome] = {}

    def remember(self, case: Case, calls: Sequence[Call]) -> None:
        """Take the effects of a case's stored run."""
        counts: Counter[str] = Counter()
        for call in calls:
            if call.key and call.step:
                if call.status == "ok" and is_whole(call.result):
                    outcome = Outcome(restore(call.result), call.model)
                    case.seen[call.key, counts[call.key]] = outcome
                    if call.kind == "model" and not call.args.get("temperature"):
                        self._answers[call.key, 0] = outcome
                counts[call.key] += 1

    async def run(self, case: Case, forced: Mapping[Place, Plain] | None = None) -> Attempt:
        made = Attempt(case, forced or {})
        probe = _Probe(made, self._answers)
        recording = Recording(case.function, case.args, interceptor=probe)
        error = await attempt(recording, self._timeout)
        made.result = recording.run.result
        made.score = await case.score(recording.run, error, probe.calls)
        return made

    async def run_all(
        self, doing: str, cases: Sequence[Case], tuning: Tuning | None = None
    ) -> list[Attempt]:
        with settings.override(tuning=tuning.text() if tuning else "none"):
            return await for_each(doing, cases, self.run)


async def for_each(doing: str, items: Sequence[T], work: Callable[[T], Awaitable[R]]) -> list[R]:
    """Return the result of `work` for each item, saying now and then how far it is."""
    results: dict[int, R] = {}
    said = time.monotonic()

    async def one(index: int) -> None:
        nonlocal said
        results[index] = await work(items[index])
        if time.monotonic() - said > _REPORT_SECONDS:
            said = time.monotonic()
            logger.info("%s: %s/%s", doing, len(results), len(items))

    await work_through(range(len(items)), one, width())
    return [results[index] for index in range(len(items))]


class _Probe:
    """The interceptor of one attempt."""

    def __init__(self, made: Attempt, answers: dict[Place, Outcome]) -> None:
        self._made, self._answers = made, answers
        self._counts: Counter[str] = Counter()
        self.calls: list[Call] = []

    def override(self, call: Call, function: Callable[..., Any]) -> None:
        self.calls.append(call)

    async def serve(
        self, call: Call, effect: Effect, execute: Callable[[], Awaitable[Outcome]]
    ) -> Outcome:
        self.calls.append(call)
        if not (call.key and call.step):  # It is within another effect.
            return await execute()
        place = call.key, self._counts[call.key]
        self._counts[call.key] += 1
        self._made.calls[place] = call
        shared = effect.kind == "model" and not effect.sampled
        seen, key = (self._answers, (call.key, 0)) if shared else (self._made.case.seen, place)
        if key not in seen:
            self._made.paid = True
            outcome = await execute()
            seen[key] = Outcome(outcome.result, outcome.model)
        result = copy.deepcopy(self._made.forced.get(place, seen[key].result))
        return Outcome(
            result, seen[key].model, served="fork" if place in self._made.forced else None
        )
