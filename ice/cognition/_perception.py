"""What reaches a soul, now or later."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from ice.cognition._entry import Entry, brief
from ice.cognition._step import CortexStep
from ice.errors import UsageError

Process: TypeAlias = Callable[..., Awaitable[Any]]
"""`async def process(step, manager)`, giving a step, `(step, next)` or `(step, next, options)`."""


@dataclass(frozen=True)
class Perception:
    """Something that `name` did. An internal one comes from the soul itself."""

    content: str
    name: str = "User"
    action: str = "said"
    internal: bool = False

    def __post_init__(self) -> None:
        for part in ("content", "name", "action"):
            if not isinstance(value := getattr(self, part), str):
                raise UsageError(f"A perception's {part} must be text, not {brief(value)}.")
            # No model takes a lone surrogate, so one in the memory would fail every later turn.
            object.__setattr__(self, part, value.encode(errors="replace").decode())


@dataclass(frozen=True)
class Event:
    """A perception that `process` will handle at `when`, in seconds since 1970."""

    id: str
    when: float
    process: Process
    perception: Perception
    params: dict[str, Any]


async def integrate(step: CortexStep[Any], perception: Perception) -> CortexStep[Any]:
    """Append a perception to the memory. This is the default integrator."""
    content = f'{perception.name} {perception.action}: "{perception.content}"'
    return step.with_memory(Entry("assistant" if perception.internal else "user", content))
