"""What a mental process can see and do."""

import asyncio
import copy
import dataclasses
import math
from collections.abc import AsyncIterable, Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from ice.cognition._agenda import Agenda
from ice.cognition._entry import brief, new_id
from ice.cognition._perception import Event, Perception, Process
from ice.cognition._signal import Signal
from ice.cognition._state import Processes, SoulError, Stay, storable
from ice.cognition._step import Stream
from ice.errors import UsageError


@dataclass(frozen=True)
class Scene:
    """What every process of one turn shares."""

    name: str
    perception: Perception
    signal: Signal
    processes: Processes
    agenda: Agenda
    waiting: Callable[[], list[Perception]]
    on_text: Callable[[str], object]
    on_speak: Callable[[str], object]


class ProcessManager:
    """The second argument of a process. It serves for one run of that process."""

    def __init__(self, scene: Scene, stay: Stay, soul_memory: dict[str, Any]) -> None:
        self.perception = scene.perception
        """The perception that is being handled."""
        self.signal = scene.signal
        """Raised once another perception is waiting. A process is free to ignore it."""
        self.invocation_count = stay.count
        """How many runs of this process have ended since the soul came to it."""
        self.previous_process = scene.processes.function(stay.previous) if stay.previous else None
        """The process that the soul came from."""
        self.params = copy.deepcopy(stay.params)
        self.process_memory = copy.deepcopy(stay.memory)
        """A dict that lasts until the soul moves to another process."""
        self.soul_memory = copy.deepcopy(soul_memory)
        """A dict that lasts for good, and that all processes share."""
        self._scene = scene
        self._name = stay.process
        self._next: tuple[Process, Mapping[str, Any]] | None = None
        self._speaking: list[asyncio.Task[None]] = []
        self._streams: list[Stream[Any]] = []
        self._over = False

    def __repr__(self) -> str:
        return f"<ProcessManager: run {self.invocation_count}, params {brief(self.params)}>"

    @property
    def pending_perceptions(self) -> list[Perception]:
        """The perceptions that are waiting now, oldest first."""
        return self._scene.waiting()

    @property
    def pending_events(self) -> list[Event]:
        """The events that have yet to fire, soonest first."""
        return self._scene.agenda.pending

    def speak(self, speech: str | AsyncIterable[str]) -> None:
        """Send text, or a stream of it, to whoever listens. It does not go into the memory.

        It is sent at once, but never across a stream that is still being spoken.
        """
        self._check()
        earlier = [task for task in self._speaking if not task.done()]
        if isinstance(speech, str) and not earlier:
            self._scene.on_text(speech)
            self._scene.on_speak(speech)
        elif isinstance(speech, (str, AsyncIterable)):
            self._streams += [speech] if isinstance(speech, Stream) else []
            self._speaking.append(asyncio.create_task(self._relay(speech, earlier)))
        else:
            raise UsageError(
                f"speak takes text or a stream, not {brief(speech)}. For a step, give its `.value`."
            )

    async def wait(self, seconds: float) -> None:
        """Pause. Perceptions that arrive meanwhile wait too."""
        self._check()
        await self._scene.agenda.clock.sleep(_seconds(seconds))

    def schedule_event(
        self,
        process: Process,
        perception: str | Perception,
        *,
        delay: float | None = None,
        at: float | datetime | None = None,
        params: Mapping[str, Any] | None = None,
    ) -> str:
        """Have `process` handle a perception after `delay` seconds, or `at` a time. Gives an id."""
        self._check()
        scene = self._scene
        if (delay is None) == (at is None):
            raise UsageError("Give schedule_event either `delay`, in seconds, or `at`, a time.")
        if not isinstance(perception, Perception):
            perception = Perception(perception, scene.name, "remembered")
        at = at.timestamp() if isinstance(at, datetime) else at
        event = Event(
            new_id(),
            scene.agenda.clock.now() + _seconds(delay) if at is None else _seconds(at),
            scene.processes.function(scene.processes.name(process)),
            dataclasses.replace(perception, internal=True),
            storable(params or {}, "params"),
        )
        scene.agenda.add(event, after_delay=at is None)
        return event.id

    def cancel_event(self, id: str) -> None:
        """Remove a pending event."""
        self._check()
        self._scene.agenda.cancel(id)

    def set_next_process(self, process: Process, params: Mapping[str, Any] | None = None) -> None:
        """Move to `process` after this run, unless the run returns another."""
        self._check()
        self._next = (process, {"params": params})

    async def _relay(
        self, speech: str | AsyncIterable[str], earlier: list[asyncio.Task[None]]
    ) -> None:
        if earlier:
            await asyncio.wait(earlier)
        if isinstance(speech, str):
            self._scene.on_text(speech)
            self._scene.on_speak(speech)
            return
        said = []
        try:
            async for chunk in speech:
                said.append(chunk)
                self._scene.on_text(chunk)
        finally:
            if said:
                self._scene.on_speak("".join(said))

    async def _finish_speaking(self) -> None:
        await asyncio.gather(*self._speaking)

    async def _break_off(self) -> None:
        """Stop the model, and let what has been spoken so far reach the listener."""
        for stream in self._streams:
            stream.cancel()
        await asyncio.gather(*self._speaking, return_exceptions=True)

    def _end(self) -> None:
        self._over = True
        for stream in self._streams:
            stream.cancel()
        for task in self._speaking:
            task.cancel()

    def _check(self) -> None:
        if self._over:
            raise SoulError(
                f"This run of {self._name} is over, so it can no longer act. Act before the"
                " process returns, or schedule an event."
            )


def _seconds(value: object) -> float:
    if not isinstance(value, (int, float)) or not math.isfinite(value):
        raise UsageError(f"A time must be a number of seconds, not {brief(value)}.")
    return float(value)
