"""Say what a step should have given, and learn a tuning from that and from a data set."""

from ice.evals import step_accuracy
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
    "contradictions",
    "label",
    "label_fork",
    "label_rows",
    "labels",
    "step_accuracy",
    "unlabel",
]
