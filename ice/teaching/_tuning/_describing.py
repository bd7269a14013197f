"""Say what a tuning changes in each step."""

import msgspec

from ice._values import as_text
from ice.agents import Taught, TunedStep, read_tuning


class StepChanges(msgspec.Struct):
    """One step of a tuning, and a line for each thing that is done to it."""

    name: str
    choices: list[str]
    changes: list[str]


def describe(tuning: str) -> list[StepChanges]:
    """Return what the text of a tuning file changes. A damaged one raises `UsageError`."""
    found = (StepChanges(s.name, s.choices, changes_in(s)) for s in read_tuning(tuning).steps)
    return [step for step in found if step.changes]


def changes_in(step: TunedStep) -> list[str]:
    lines = []
    if step.instructions:
        lines += [
            f"- instructions: {step.old_instructions}",
            f"+ instructions: {step.instructions}",
        ]
    lines += [f"+ example: {_shown(each)}" for each in step.examples]
    if calibration := step.calibration:
        weights = sorted(calibration.weights.items(), key=lambda pair: -pair[1])
        listed = ", ".join(f"{choice.strip()} {weight:+.1f}" for choice, weight in weights)
        lines.append(f"calibration: trusts the model × {calibration.trust:.2f}; {listed}")
        if calibration.vote:
            count = sum(map(len, calibration.voters.values()))
            lines.append(f"vote: of {count:,} labelled inputs, compared by {calibration.embedder}")
    if step.threshold:
        lines.append(f"threshold: unsure under {step.threshold:.1%}")
    return lines + [f"correction: {_shown(each)}" for each in step.corrections]


def _shown(taught: Taught) -> str:
    inputs = "; ".join(f"{name}: {as_text(value)}" for name, value in taught.inputs.items())
    return f"{inputs} → {'null' if taught.result is None else as_text(taught.result).strip()}"
