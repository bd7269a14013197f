"""Apply the tuning in the settings: to a request before it is keyed, and to its outcome after."""

import copy
import dataclasses
import logging
import math
from collections.abc import Mapping

import msgspec

from ice import settings
from ice._text import printable, shorten
from ice._values import Plain, digest
from ice.agents._reply import Shape
from ice.agents._task import Task
from ice.agents._tuning import Calibration, TunedStep, inputs_key, portable, read_tuning, voted_text
from ice.agents._vote import Voters, embedders
from ice.errors import UsageError
from ice.trace import Outcome, current, notice, traced_names

logger = logging.getLogger("ice")


class Tuned:
    """What the tuning does to one request of a step, which is often nothing.

    `step` is a declared step's name. A bare call goes by that of the function that makes it.
    """

    def __init__(
        self, model: str, effect: str, request: Mapping[str, Plain], step: str | None = None
    ) -> None:
        self._request = request
        self._step: TunedStep | None = None
        self._id: str | None = None
        self._changes: list[str] = []
        if (text := settings.current().tuning) is None:
            return
        self._tuning = read_tuning(text)
        if not (memory := self._tuning.memory):
            memory["id"] = digest(text)[:12]
            for gone in sorted({each.name for each in self._tuning.steps} - traced_names):
                self._warn(f"The tuning is for a step {gone}, which the recipe does not have")
        self._id = memory["id"]
        if step is None and (context := current.get()) and context[1]:
            step = context[1].name
        named = [each for each in self._tuning.steps if (each.name, each.effect) == (step, effect)]
        fitting = [each for each in named if each.fits(effect, request)]
        if fitting and portable(model) == self._tuning.model:
            self._step = max(fitting, key=lambda s: (len(s.choices), len(s.head + s.tail)))
        elif fitting:
            self._skip(f"The tuning is for the model {self._tuning.model}, not {portable(model)}")
        elif named:
            self._skip(f"The step {step} has changed since it was tuned")

    def task(self, task: Task) -> Task:
        """Return a declared step's task, with the instructions and examples that were learnt."""
        if (step := self._step) is None:
            return task
        if step.instructions:
            task = dataclasses.replace(task, instructions=step.instructions)
            self._changes.append("rewrote the instructions")
        if shown := [(e.inputs, e.result) for e in step.examples if self._allows(e.result)]:
            # The last examples count most, so these follow any that only a small model is shown.
            extra = [*task.extra_examples, *shown] if task.extra_examples else ()
            task = dataclasses.replace(
                task, examples=[*task.examples, *shown], extra_examples=extra
            )
            self._changes.append(f"added {len(shown)} example{'s' * (len(shown) > 1)}")
        return task

    async def adjust(self, outcome: Outcome) -> Outcome:
        """Return what the recipe gets. The model's own result stays in the field `tuning`."""
        earlier = outcome.fields.get("tuning")
        if outcome.served == "fork" or (earlier and earlier["id"] == self._id):
            return outcome  # So a replay under the same tuning needs no embedder.
        if earlier:
            fields = {name: fact for name, fact in outcome.fields.items() if name != "tuning"}
            raw = earlier.get("raw", outcome.result)
            outcome = msgspec.structs.replace(outcome, result=raw, fields=fields)
        result = await self._result(self._step, outcome) if self._step else outcome.result
        if not self._changes:
            return outcome
        note = {"id": self._id, "changes": self._changes}
        note |= {"raw": outcome.result} if result != outcome.result else {}
        fields = outcome.fields | {"tuning": note}
        return msgspec.structs.replace(outcome, result=result, fields=fields)

    async def _result(self, step: TunedStep, outcome: Outcome) -> Plain:
        result, inputs = outcome.result, step.inputs(self._request)
        if (key := inputs_key(inputs)) in step.corrected and self._allows(step.corrected[key]):
            self._changes.append("gave the labelled result for these inputs")
            right = copy.deepcopy(step.corrected[key])
            if step.effect != "classify":
                return right
            odds = {choice: float(choice == right) for choice in result["probabilities"]}
            return result | {"probabilities": odds, "unseen": []}
        if not (step.effect == "classify" and (step.calibration or step.threshold)):
            return result
        if step.answered_by != (model := portable(outcome.model or "")):
            self._skip(f"{step.name} was tuned on the model {step.answered_by}, not {model}")
            return result
        if step.calibration:
            if (votes := await self._votes(step.calibration, inputs)) is None:
                return result
            odds = _calibrated(result["probabilities"], step.calibration, votes)
            result = result | {"probabilities": odds, "unseen": []}
            self._changes.append("calibrated" + ", with a vote of labelled inputs" * bool(votes))
        if (top := max(result["probabilities"].values())) < step.threshold:
            self._changes.append(f"unsure: {top:.0%} is under the threshold, {step.threshold:.0%}")
            notice(f"{step.name} is {self._changes[-1]}.")
            result = result | {"unsure": True}
        return result

    async def _votes(
        self, calibration: Calibration, inputs: Mapping[str, Plain]
    ) -> dict[str, float] | None:
        if not (calibration.vote and any(calibration.voters.values())):
            return {}
        allowed = embedders()
        embedder = calibration.embedder if calibration.embedder in allowed else allowed[0]
        if (place := (id(calibration), embedder)) not in (memory := self._tuning.memory):
            memory[place] = Voters(calibration.voters, embedder)
        found = await memory[place].vote(voted_text(inputs, calibration.reads))
        if found["embedder"] != calibration.embedder:
            wanted = calibration.embedder
            self._skip(f"The tuning's vote needs the embedder {wanted}, not {found['embedder']}")
            return None
        return dict(found["votes"])

    def _allows(self, result: Plain) -> bool:
        """Choices may vary from call to call, and a file may have been edited."""
        if choices := self._request.get("choices"):
            return result in choices
        try:
            if schema := self._request.get("returns"):
                Shape(schema).build(result)
        except ValueError as error:
            raise UsageError(
                f"The tuning is damaged: {shorten(repr(result), 60)} does not fit its step"
                f" ({error}). Restore the file, or run `ice tune` again.",
                fatal=True,
            ) from None
        return True

    def _skip(self, reason: str) -> None:
        self._changes.append(f"not applied: {reason}")
        self._warn(reason)

    def _warn(self, reason: str) -> None:
        if reason not in self._tuning.memory:
            self._tuning.memory[reason] = True
            logger.warning("%s, so that is not applied. Run `ice tune` again.", printable(reason))


def log_of(probability: float) -> float:
    """A probability of 0 was not measured: it is only known to be small."""
    return math.log(max(probability, 1e-9) if probability else 1e-4)


def _calibrated(
    odds: Mapping[str, float], calibration: Calibration, votes: Mapping[str, float]
) -> dict[str, float]:
    scores = {
        choice: calibration.trust * log_of(probability)
        + calibration.weights.get(choice, 0)
        + calibration.vote * votes.get(choice, 0)
        for choice, probability in odds.items()
    }
    top = max(scores.values())
    total = sum(math.exp(score - top) for score in scores.values())
    return {choice: math.exp(score - top) / total for choice, score in scores.items()}
