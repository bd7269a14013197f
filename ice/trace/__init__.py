"""Record calls: the decorator, the run in progress, and the seam that effects pass through."""

from ice.trace._decorator import trace, trace_module
from ice.trace._effects import Effect, Outcome, perform
from ice.trace._fields import add_fields, notice
from ice.trace._recording import Interceptor, Recording

__all__ = [
    "Effect",
    "Interceptor",
    "Outcome",
    "Recording",
    "add_fields",
    "notice",
    "perform",
    "trace",
    "trace_module",
]
