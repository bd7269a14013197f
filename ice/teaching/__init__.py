"""Say what a step should have given, and learn a tuning from that and from a data set."""

from ice.evals import Tuned, describe as describe, estimate as estimate, step_accuracy, tune
from ice.store import Label
from ice.teaching._labels import (
    contradictions,
    label,
    label_fork,
    label_rows,
    labels,
    unlabel,
)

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
