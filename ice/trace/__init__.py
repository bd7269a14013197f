"""Record calls: the decorator, the run in progress, and the seam that effects pass through."""

from ice.trace._budget import shared_budget
from ice.trace._decorator import trace
from ice.trace._fields import Recorder, add_fields, notice, recorder
from ice.trace._marking import effect

__all__ = ["Recorder", "add_fields", "effect", "notice", "recorder", "shared_budget", "trace"]
