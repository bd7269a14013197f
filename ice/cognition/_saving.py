"""A soul's state as plain data in the store, and back."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ice.cognition._entry import Entry
from ice.cognition._perception import Event, Perception
from ice.cognition._state import Processes, State, Stay
from ice.cognition._step import CortexStep
from ice.store import SoulChanges, SoulStore, StoredSoul


class Saver:
    """Remembers what the store holds, so that a commit writes only what has changed."""

    def __init__(self, store: SoulStore, processes: Processes) -> None:
        self.store = store
        self._processes = processes
        self._entries: tuple[Entry, ...] = ()
        self._finished: list[int] = []
        self._events: dict[str, Event | None] = {}

    def restore(self, stored: StoredSoul, blank: CortexStep[Any]) -> tuple[State, list[Event]]:
        def today(name: str) -> str:
            return self._processes.restored(name, self.store.id)

        plain = stored.state
        self._entries = tuple(Entry(**entry) for entry in stored.entries)
        stay = Stay(**plain["place"])
        state = State(
            blank.with_regional_order(*plain["region_order"]).replace(self._entries),
            dataclasses.replace(
                stay,
                process=today(stay.process),
                previous=stay.previous and today(stay.previous),
            ),
            plain["soul_memory"],
            {
                self._processes.renamed.get(name, name): memory
                for name, memory in plain["subprocess_memory"].items()
            },
        )
        events = []
        for old in stored.events:
            process = self._processes.function(today(old["process"]))
            perception = Perception(**old["perception"])
            events.append(Event(old["id"], old["when"], process, perception, old["params"]))
            if process.__name__ != old["process"]:
                self._events[old["id"]] = events[-1]
        return state, events

    async def commit(
        self,
        state: State,
        finished: int | None,
        changed_events: Mapping[str, Event | None],
        all_events: Callable[[], Iterable[Event]],
    ) -> None:
        """Store the end of a turn. If that fails, the next commit makes up for it."""
        self._finished += [] if finished is None else [finished]
        self._events |= changed_events
        if not await self._write(state, self._entries, self._events, whole=False):
            await self._write(state, (), {event.id: event for event in all_events()}, whole=True)
        self._entries, self._finished, self._events = state.step.entries, [], {}

    async def _write(
        self, state: State, old: tuple[Entry, ...], events: Mapping[str, Event | None], whole: bool
    ) -> bool:
        entries = state.step.entries
        changes = SoulChanges(
            state={
                "place": vars(state.stay),
                "soul_memory": state.soul_memory,
                "subprocess_memory": state.subprocess_memory,
                "region_order": state.step.region_order,
            },
            entries={
                position: vars(entry)
                for position, entry in enumerate(entries)
                if position >= len(old) or old[position] is not entry
            },
            length=len(entries),
            events={id: event and _plain(event) for id, event in events.items()},
            finished=self._finished,
            whole=whole,
        )
        return await self.store.commit(changes)


def _plain(event: Event) -> dict[str, Any]:
    return vars(event) | {"process": event.process.__name__, "perception": vars(event.perception)}
