"""Record calls: the decorator, the run in progress, and the seam that effects pass through."""

from ice.trace._budget import Budget, shared_budget
from ice.trace._decorator import trace, trace_module
from ice.trace._effects import Effect, Outcome, charged, perform
from ice.trace._fields import Recorder, add_fields, notice, recorder
from ice.trace._loops import loop_local
from ice.trace._marking import effect
from ice.trace._recording import Interceptor, Recording
from ice.trace._time_limit import queued, time_limit, turn

__all__ = [
    "Budget",
    "Effect",
    "Interceptor",
    "Outcome",
    "Recorder",
    "Recording",
    "add_fields",
    "charged",
    "effect",
    "loop_local",
    "notice",
    "perform",
    "queued",
    "recorder",
    "shared_budget",
    "time_limit",
    "trace",
    "trace_module",
    "turn",
]
