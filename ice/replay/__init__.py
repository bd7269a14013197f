"""Run a recipe's present code on a recorded run's effects, change one step, and compare runs."""

from ice.replay._alignment import outcome as outcome
from ice.replay._diff import CallPair as CallPair, Diff as Diff, diff
from ice.replay._errors import NewEffectError, NotReachedError, ReplayError
from ice.replay._forks import Fork as Fork
from ice.replay._recorded import Recorded as Recorded, refusal as refusal
from ice.replay._results import (
    misfit as misfit,
    require_fit as require_fit,
    result_to_edit as result_to_edit,
)
from ice.replay._running import (
    RESTORED_SETTINGS as RESTORED_SETTINGS,
    RecipeFunction as RecipeFunction,
    Replay as Replay,
    Replayed as Replayed,
    fork,
    inherited_settings as inherited_settings,
    recipe_of as recipe_of,
    replay,
)
from ice.replay._values import arguments as arguments
from ice.replay._words import abridge as abridge

__all__ = [
    "NewEffectError",
    "NotReachedError",
    "ReplayError",
    "diff",
    "fork",
    "replay",
]
