"""Run a recipe's present code on a recorded run's effects, change one step, and compare runs."""

from ice.replay._diff import Change, Diff, Pair, Shift, diff
from ice.replay._errors import NewEffectError, NotReachedError, ReplayError
from ice.replay._forks import Fork
from ice.replay._recorded import Recorded, choices, refusal
from ice.replay._running import Replay, Replayed, fork, replay

__all__ = [
    "Change",
    "Diff",
    "Fork",
    "NewEffectError",
    "NotReachedError",
    "Pair",
    "Recorded",
    "Replay",
    "ReplayError",
    "Replayed",
    "Shift",
    "choices",
    "diff",
    "fork",
    "refusal",
    "replay",
]
