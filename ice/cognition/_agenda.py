"""A soul's scheduled events, and the timer that fires them."""

import asyncio
from collections.abc import Callable

from ice.cognition._clock import Clock
from ice.cognition._perception import Event
from ice.cognition._state import SoulError


class Agenda:
    def __init__(self, clock: Clock, fire: Callable[[Event], None]) -> None:
        self.clock = clock
        self._fire = fire
        self._events: dict[str, Event] = {}
        self._timer: asyncio.Task[None] | None = None
        self._ticking = False

    @property
    def pending(self) -> list[Event]:
        return sorted(self._events.values(), key=lambda event: event.when)

    def add(self, event: Event) -> None:
        self._events[event.id] = event
        self._set_timer()

    def cancel(self, id: str) -> None:
        if self._events.pop(id, None) is None:
            raise SoulError(
                f"No event {id!r} is pending: it has fired, was cancelled, or never was."
                " `pending_events` lists those that can be cancelled."
            )

    def start(self) -> None:
        self._ticking = True
        self.fire_due()
        self._set_timer()

    def stop(self) -> None:
        self._ticking = False
        self._set_timer()

    def fire_due(self) -> None:
        for event in self.pending if self._ticking else ():
            if event.when <= self.clock.now():
                self._fire(self._events.pop(event.id))

    def _set_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.create_task(self._tick()) if self._ticking else None

    async def _tick(self) -> None:
        while self._events:
            await self.clock.sleep_until(self.pending[0].when)
            self.fire_due()
