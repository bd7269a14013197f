"""A soul: mental processes over one memory, with a queue of perceptions, kept in the store."""

import asyncio
import copy
import heapq
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

from ice import settings
from ice.cognition._agenda import Agenda
from ice.cognition._clock import Clock
from ice.cognition._entry import new_id
from ice.cognition._handle import Handle, report
from ice.cognition._manager import Scene
from ice.cognition._perception import Event, Perception, Process, integrate
from ice.cognition._saving import Saver
from ice.cognition._signal import Signal
from ice.cognition._state import Processes, SoulError, State, Stay
from ice.cognition._step import CortexStep
from ice.cognition._thinking import Thinking
from ice.errors import UsageError
from ice.store import SoulStore
from ice.trace import trace


class Turn(Handle):
    """The handling of one perception. It is `dropped` if the soul closes first."""

    def __init__(
        self, perception: Perception, when: float, row: int | None, event: Event | None = None
    ) -> None:
        super().__init__()
        self.perception = perception
        self.said: list[str] = []
        """What the soul has spoken in this turn."""
        self._when, self._row, self._event = when, row, event
        self._signal = Signal()

    def __repr__(self) -> str:
        return f"<Turn: {self.status}>"


class Soul:
    """Use it in `async with`, which takes up whatever the store holds under its `id`.

    `processes` are those that it may move to, or schedule. `core` is its standing system entry.
    `on_speak` is given each thing that it says, whole, and `on_text` the same as it comes.
    `renamed` maps a stored name to the process that now stands for it.
    """

    def __init__(
        self,
        name: str,
        initial: Process,
        *,
        processes: Iterable[Process] = (),
        subprocesses: Iterable[Process] = (),
        core: str | None = None,
        integrator: Process = integrate,
        on_speak: Callable[[str], object] | None = None,
        on_text: Callable[[str], object] | None = None,
        id: str | None = None,
        durable: bool = True,
        renamed: Mapping[str, Process] | None = None,
        clock: Clock | None = None,
    ) -> None:
        subprocesses = list(subprocesses)
        self._processes = Processes([initial, *processes, *subprocesses], renamed or {})
        self._first = self._state = State(CortexStep(name), Stay(initial.__name__))
        self.name = name
        self.id = name if id is None else id
        if not isinstance(self.id, str) or not self.id.strip() or not self.id.isprintable():
            raise UsageError(f"A soul cannot be stored as {self.id!r}. Use some printable text.")
        self.core = core or f"You are {name}."
        self.conversation = new_id()
        """What the runs of its turns have in common."""
        self._subprocesses = [process.__name__ for process in subprocesses]
        self._integrator = trace(integrator)
        self._on_speak, self._on_text = on_speak, on_text
        self._durable = durable
        self._agenda = Agenda(clock or Clock(), self._fire)
        self._saver: Saver | None = None
        self._waiting: deque[Turn] = deque()
        self._running: Turn | None = None
        self._arrived = asyncio.Event()
        self._worker: asyncio.Task[None] | None = None

    def __repr__(self) -> str:
        return f"<Soul {self.id}>"

    @property
    def step(self) -> CortexStep[Any]:
        """The memory, as the last turn left it."""
        return self._state.step

    @property
    def process(self) -> Process:
        """The process that will handle the next perception."""
        return self._processes.function(self._state.stay.process)

    @property
    def busy(self) -> bool:
        """Whether a turn is running or waiting."""
        return bool(self._running or self._waiting)

    @property
    def soul_memory(self) -> dict[str, Any]:
        """A copy of what the processes have put in `manager.soul_memory`."""
        return copy.deepcopy(self._state.soul_memory)

    @property
    def pending_events(self) -> list[Event]:
        """The events that have yet to fire, soonest first."""
        return self._agenda.pending

    async def __aenter__(self) -> Self:
        if self._worker:
            raise SoulError(f"The soul {self.id!r} is already open. Use one `async with`.")
        if self._durable:
            await self._restore()
        self._arrived = asyncio.Event()
        accepted, self._waiting = self._waiting, deque()
        self._agenda.start()
        self._waiting = deque(heapq.merge(accepted, self._waiting, key=lambda turn: turn._when))
        self._worker = asyncio.create_task(self._work())
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *details: object) -> None:
        """Finish what has been accepted or, after an error, leave it for the next opening."""
        assert self._worker
        worker = self._worker
        self._agenda.stop()
        try:
            if kind is None:
                await self.idle()
        finally:
            self._worker = None
            worker.cancel()
            try:
                await asyncio.wait([worker])
            finally:
                while self._waiting:
                    self._waiting.popleft()._settle("dropped")
                if self._saver:
                    self._saver.store.close()

    async def perceive(self, perception: str | Perception) -> Turn:
        """Accept a perception. Once this returns it is stored; await the turn for its end."""
        if not self._worker:
            raise SoulError(f"The soul {self.id!r} is not open. Use it in `async with`.")
        if not isinstance(perception, Perception):
            perception = Perception(perception)
        # Shielded, so that a perception that reaches the store also reaches the queue.
        return await asyncio.shield(self._accept(perception))

    async def tell(self, perception: str | Perception) -> list[str]:
        """Perceive, wait for the turn, and return what the soul said. A failure is raised."""
        turn = await self.perceive(perception)
        await turn
        if turn.error:
            raise turn.error
        if turn.status == "dropped":
            raise SoulError(f"The soul {self.id!r} closed before it replied. Keep it open longer.")
        return turn.said

    async def idle(self) -> None:
        """Wait until every perception so far, and every event that is due, has been handled."""
        self._agenda.fire_due()
        while turn := self._waiting[-1] if self._waiting else self._running:
            await turn
            self._agenda.fire_due()

    async def forget(self) -> None:
        """Delete all that is stored under this soul's id. It must not be open."""
        await SoulStore(settings.current().traces, self.id).delete()
        self._state = self._first
        self._agenda = Agenda(self._agenda.clock, self._fire)

    async def _restore(self) -> None:
        saver = Saver(SoulStore(settings.current().traces, self.id), self._processes)
        stored = await saver.store.open(new_id())
        try:
            restored = saver.restore(stored, self._first.step) if stored.state else None
        except BaseException:
            saver.store.close()
            raise
        self._state, events = restored or (self._first, [])
        self._saver, self.conversation = saver, stored.conversation
        self._agenda = Agenda(self._agenda.clock, self._fire)
        for event in events:
            self._agenda.add(event)
        self._agenda.unsaved = {}
        for row, when, perception in stored.perceptions:
            self._waiting.append(Turn(Perception(**perception), when, row))

    async def _accept(self, perception: Perception) -> Turn:
        self._agenda.fire_due()
        when = self._agenda.clock.now()
        row = await self._saver.store.accept(vars(perception), when) if self._saver else None
        turn = Turn(perception, when, row)
        if self._worker:
            self._queue(turn)
        else:
            turn._settle("dropped")
        return turn

    def _fire(self, event: Event) -> None:
        self._queue(Turn(event.perception, event.when, None, event))

    def _queue(self, turn: Turn) -> None:
        self._waiting.append(turn)
        self._arrived.set()
        if self._running:
            self._running._signal.abort()

    async def _work(self) -> None:
        while True:
            while not self._waiting:
                self._arrived.clear()
                await self._arrived.wait()
            turn = self._running = self._waiting.popleft()
            turn.status = "running"
            if self._waiting:
                turn._signal.abort()
            try:
                await self._take(turn)
            except (Exception, asyncio.CancelledError) as error:
                if _closing():
                    turn._settle("dropped")
                    raise
                report(self.name, error)
                turn._settle("failed", error)
            else:
                turn._settle("done")
            finally:
                self._running = None

    async def _take(self, turn: Turn) -> None:
        def speak(text: str) -> None:
            turn.said.append(text)
            if self._on_speak:
                self._on_speak(text)

        scene = Scene(
            self.name,
            turn.perception,
            turn._signal,
            self._processes,
            self._agenda,
            lambda: [each.perception for each in self._waiting],
            self._on_text or (lambda chunk: None),
            speak,
        )
        thinking = Thinking(scene, self._state)

        async def work() -> list[str]:
            handled = False
            try:
                if handled := await thinking.perceive(self.core, self._integrator, turn._event):
                    await thinking.reflect(self._subprocesses)
            finally:
                # A turn that closing cut short is not committed, and so is taken again.
                if handled or not _closing():
                    await self._commit(thinking.state, turn)
            return turn.said

        name = turn._event.process.__name__ if turn._event else self._state.stay.process
        await turn._record(name, self.conversation, work, perception=turn.perception)

    async def _commit(self, state: State, turn: Turn) -> None:
        self._state = state
        changed, self._agenda.unsaved = self._agenda.unsaved, {}
        if turn._event:  # It stays in the store until now, so that a crash cannot lose it.
            changed[turn._event.id] = None
        if self._saver:
            await self._saver.commit(state, turn._row, changed, self._unhandled_events)

    def _unhandled_events(self) -> list[Event]:
        return [*(each._event for each in self._waiting if each._event), *self._agenda.pending]


def _closing() -> bool:
    task = asyncio.current_task()
    return bool(task and task.cancelling())
