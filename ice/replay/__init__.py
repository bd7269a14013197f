"""Run a recipe's present code on a recorded run's effects, change one step, and compare runs."""

from ice.replay._diff import Diff, diff
from ice.replay._errors import NewEffectError, NotReachedError, ReplayError
from ice.replay._running import Replayed, fork, replay

__all__ = [
    "Diff",
    "NewEffectError",
    "NotReachedError",
    "ReplayError",
    "Replayed",
    "diff",
    "fork",
    "replay",
]
