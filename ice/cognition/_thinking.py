"""The rules of one turn: integrate, run the process and its hops, then the subprocesses."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ice.cognition._entry import Entry, brief
from ice.cognition._handle import report
from ice.cognition._manager import ProcessManager, Scene
from ice.cognition._perception import Event, Process
from ice.cognition._state import SoulError, State, Stay, storable
from ice.cognition._step import CortexStep, Stream

MAX_HOPS = 10
CORE = "core"


@dataclass(frozen=True)
class _Move:
    """What a process or an integrator returned."""

    step: CortexStep[Any]
    next: str | None
    params: dict[str, Any]
    execute_now: bool


class Thinking:
    """One turn. `state` moves on after each run that ends well, and stays put after a failure."""

    def __init__(self, scene: Scene, state: State) -> None:
        self.scene = scene
        self.state = state

    async def perceive(self, core: str, integrator: Process, event: Event | None) -> bool:
        """Handle the perception. Return False if the integrator consumed it."""
        step = self.state.step
        if [entry.content for entry in step.only_regions(CORE)] != [core]:
            step = step.with_region(CORE, Entry("system", core))
        returned = await integrator(step, self.scene.perception)
        if returned is None:
            return False
        move = await self._read("The integrator", returned)
        self.state = replace(self.state, step=move.step)
        self._transition(self.state.stay, move)
        stay, detour = self.state.stay, False
        if event and move.next is None:
            handler = self.scene.processes.name(event.process)
            detour = handler != stay.process
            stay = Stay(handler, previous=stay.process) if detour else stay
            stay = replace(stay, params=event.params)

        for hop in range(MAX_HOPS + 1):
            move, memory, soul_memory = await self._run(stay, self._manager(stay))
            hopping = move.execute_now and move.next not in (None, stay.process)
            if hopping and hop == MAX_HOPS:
                raise SoulError(
                    f"{stay.process} asked to run {move.next} at once, after {MAX_HOPS} such hops"
                    " for one perception. Look for processes that hand over in a circle."
                )
            kept = self.state.stay
            if not detour:
                kept = replace(kept, count=kept.count + 1, memory=memory)
            self.state = replace(self.state, step=move.step, stay=kept, soul_memory=soul_memory)
            self._transition(stay, move)
            if not hopping:
                break
            stay, detour = self.state.stay, False
        return True

    async def reflect(self, subprocesses: Sequence[str]) -> None:
        """Run the subprocesses in order, for as long as no perception is waiting."""
        for name in subprocesses:
            if self.scene.signal.aborted:
                return
            memories = self.state.subprocess_memory
            stay = Stay(name, previous=self.state.stay.previous, memory=memories.get(name, {}))
            manager = self._manager(stay)
            task = asyncio.create_task(self._run(stay, manager))
            stopped = asyncio.create_task(self.scene.signal.wait())
            try:
                await asyncio.wait([task, stopped], return_when=asyncio.FIRST_COMPLETED)
            finally:
                stopped.cancel()
                manager._end()
                # Not waited for: one that ignores its cancellation must not hold up the soul.
                unfinished = task.cancel()
                task.add_done_callback(lambda task: task.cancelled() or task.exception())
            if unfinished:
                return
            if error := asyncio.CancelledError() if task.cancelled() else task.exception():
                report(name, error)
                continue
            move, memory, soul_memory = task.result()
            self.state = State(move.step, self.state.stay, soul_memory, {**memories, name: memory})
            self._transition(self.state.stay, move)
            if move.execute_now:
                cure = f"{move.next} will handle the next perception."
                report(name, SoulError(f"A subprocess cannot use execute_now. {cure}"))

    def _manager(self, stay: Stay) -> ProcessManager:
        return ProcessManager(self.scene, stay, self.state.soul_memory)

    async def _run(
        self, stay: Stay, manager: ProcessManager
    ) -> tuple[_Move, dict[str, Any], dict[str, Any]]:
        try:
            returned = await self.scene.processes.traced[stay.process](self.state.step, manager)
            move = await self._read(stay.process, returned, manager._next)
            await manager._finish_speaking()
        except Exception:
            await manager._break_off()
            raise
        finally:
            manager._end()
        memory = storable(manager.process_memory, "process_memory")
        return move, memory, storable(manager.soul_memory, "soul_memory")

    async def _read(self, who: str, returned: Any, otherwise: Any = None) -> _Move:
        parts = returned if isinstance(returned, tuple) and len(returned) in (2, 3) else (returned,)
        step, process, options = (*parts, None, None)[:3]
        if process is None:
            process, options = otherwise or (None, options)
        step, options = await step if isinstance(step, Stream) else step, options or {}
        if not (
            isinstance(step, CortexStep)
            and isinstance(options, Mapping)
            and options.keys() <= {"params", "execute_now"}
        ):
            raise SoulError(
                f"{who} returned {brief(returned)}. Return a step, `(step, next_process)` or"
                ' `(step, next_process, {"params": {...}, "execute_now": True})`.'
            )
        known = set(map(id, self.state.step))
        for entry in step:
            if id(entry) not in known:
                storable(vars(entry), "An entry")
        return _Move(
            step,
            None if process is None else self.scene.processes.name(process),
            storable(options.get("params") or {}, "params"),
            bool(options.get("execute_now")),
        )

    def _transition(self, origin: Stay, move: _Move) -> None:
        if move.next is not None and move.next != origin.process:
            self.state = replace(self.state, stay=Stay(move.next, move.params, origin.process))
