"""Recipes that hold a conversation: cognitive steps, a scheduler and mental processes."""

from ice.cognition._clock import Clock, ManualClock
from ice.cognition._compact import compact
from ice.cognition._decorator import cognitive_step
from ice.cognition._entry import Entry
from ice.cognition._manager import ProcessManager
from ice.cognition._perception import Event, Perception, integrate
from ice.cognition._scheduler import CortexScheduler, Job, in_order, interrupt
from ice.cognition._signal import Signal
from ice.cognition._soul import Soul, Turn
from ice.cognition._state import SoulError
from ice.cognition._step import CognitiveStep, CortexStep, Mind, Stream, Thought
from ice.cognition._steps import (
    brainstorm,
    decision,
    external_dialog,
    instruction,
    internal_monologue,
    mental_query,
    query_memory,
    summarize,
)

__all__ = [
    "Clock",
    "CognitiveStep",
    "CortexScheduler",
    "CortexStep",
    "Entry",
    "Event",
    "Job",
    "ManualClock",
    "Mind",
    "Perception",
    "ProcessManager",
    "Signal",
    "Soul",
    "SoulError",
    "Stream",
    "Thought",
    "Turn",
    "brainstorm",
    "cognitive_step",
    "compact",
    "decision",
    "external_dialog",
    "in_order",
    "instruction",
    "integrate",
    "internal_monologue",
    "interrupt",
    "mental_query",
    "query_memory",
    "summarize",
]
