"""Say what a step should have given, and learn a tuning from that and from a data set."""

from ice.store import Label
from ice.teaching._labels import (
    contradictions,
    how_to_correct as how_to_correct,
    label,
    label_fork,
    label_rows,
    labels,
    row_inputs as row_inputs,
    step_accuracy,
    unlabel,
)
from ice.teaching._tuning._cost import Estimate as Estimate, estimate as estimate
from ice.teaching._tuning._describing import describe as describe
from ice.teaching._tuning._tune import Tuned, tune

__all__ = [
    "Label",
    "Tuned",
    "contradictions",
    "label",
    "label_fork",
    "label_rows",
    "labels",
    "step_accuracy",
    "tune",
    "unlabel",
]
