"""Record calls: the decorator, the run in progress, and the seam that effects pass through."""

from typing import TYPE_CHECKING

from ice._lazy import on_first_use
from ice.trace._budget import Budget as Budget, Size as Size, shared_budget
from ice.trace._decorator import is_function as is_function, trace, trace_module as trace_module
from ice.trace._fields import Recorder as Recorder, add_fields, notice, recorder
from ice.trace._functions import traced_names as traced_names
from ice.trace._recording import Recording as Recording, current as current
from ice.trace._threads import (
    hand_over as hand_over,
    result_of as result_of,
    running_loop as running_loop,
)
from ice.trace._watching import wrapping as wrapping

if TYPE_CHECKING:
    from ice.trace._effects import (
        Effect as Effect,
        Outcome as Outcome,
        charged as charged,
        perform as perform,
    )
    from ice.trace._marking import effect
    from ice.trace._owners import differences as differences, traits_by_hash as traits_by_hash
else:
    __getattr__ = on_first_use(__name__, "_effects", "_marking", "_owners")

__all__ = ["add_fields", "effect", "notice", "recorder", "shared_budget", "trace"]
