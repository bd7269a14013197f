"""A soul's state as plain data in the store, and back."""

import dataclasses
from collections.abc import Iterable
from typing import Any

from ice.cognition._entry import Entry
from ice.cognition._perception import Event, Perception
from ice.cognition._state import Processes, State, Stay
from ice.cognition._step import CortexStep
from ice.store import SoulStore, StoredSoul


class Saver:
    """Remembers what the store holds, so that a commit writes only the entries that changed."""

    def __init__(self, store: SoulStore, processes: Processes) -> None:
        self.store = store
        self._processes = processes
        self._entries: tuple[Entry, ...] = ()
        self._finished: list[int] = []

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
        events = [
            Event(
                **event
                | {
                    "process": self._processes.function(today(event["process"])),
                    "perception": Perception(**event["perception"]),
                }
            )
            for event in plain["events"]
        ]
        return state, events

    async def commit(self, state: State, events: Iterable[Event], finished: int | None) -> None:
        """Store the end of a turn. If that fails, the next commit makes up for it."""
        self._finished += [] if finished is None else [finished]
        entries, old = state.step.entries, self._entries
        changed = {
            position: vars(entry)
            for position, entry in enumerate(entries)
            if position >= len(old) or old[position] is not entry
        }
        plain = {
            "place": vars(state.stay),
            "soul_memory": state.soul_memory,
            "subprocess_memory": state.subprocess_memory,
            "region_order": state.step.region_order,
            "events": [
                vars(event)
                | {"process": event.process.__name__, "perception": vars(event.perception)}
                for event in events
            ],
        }
        await self.store.commit(plain, changed, len(entries), self._finished)
        self._entries, self._finished = entries, []
