"""A soul's scheduled events, and the timer that fires them."""

import asyncio
import dataclasses
import heapq
import itertools
from collections.abc import Callable

from ice.cognition._clock import Clock
from ice.cognition._perception import Event
from ice.cognition._state import SoulError


class Agenda:
    def __init__(self, clock: Clock, fire: Callable[[Event], None]) -> None:
        self.clock = clock
        self._fire = fire
        self._events: dict[str, Event] = {}
        self._queue: list[tuple[float, int, str]] = []
        """A heap of times and ids. An entry that no longer matches an event is skipped."""
        self._order = itertools.count()
        self._delayed: set[str] = set()
        self._offset = clock.now() - clock.elapsed()
        self.unsaved: dict[str, Event | None] = {}
        """The events that have changed since this was last emptied; None for one that has gone."""
        self._timer: asyncio.Task[None] | None = None
        self._ticking = False

    @property
    def pending(self) -> list[Event]:
        return sorted(self._events.values(), key=lambda event: event.when)

    def add(self, event: Event, *, after_delay: bool = False) -> None:
        self._follow_clock()
        self._put(event)
        if after_delay:
            self._delayed.add(event.id)
        self._set_timer()

    def cancel(self, id: str) -> None:
        if id not in self._events:
            raise SoulError(
                f"No event {id!r} is pending: it has fired, was cancelled, or never was."
                " `pending_events` lists those that can be cancelled."
            )
        self._take(id)
        self.unsaved[id] = None

    def start(self) -> None:
        self._ticking = True
        self.fire_due()
        self._set_timer()

    def stop(self) -> None:
        self._ticking = False
        self._set_timer()

    def fire_due(self) -> None:
        self._follow_clock()
        while self._ticking and (event := self._next()) and event.when <= self.clock.now():
            self._fire(self._take(event.id))

    def _put(self, event: Event) -> None:
        self._events[event.id] = self.unsaved[event.id] = event
        heapq.heappush(self._queue, (event.when, next(self._order), event.id))

    def _take(self, id: str) -> Event:
        self._delayed.discard(id)
        return self._events.pop(id)

    def _next(self) -> Event | None:
        while self._queue:
            when, _, id = self._queue[0]
            if (event := self._events.get(id)) and event.when == when:
                return event
            heapq.heappop(self._queue)
        return None

    def _follow_clock(self) -> None:
        """Keep delays as long as they were, if the clock has been set back.

        A jump forward cannot be told from a laptop's sleep, in which time does pass.
        """
        before, self._offset = self._offset, self.clock.now() - self.clock.elapsed()
        if (back := before - self._offset) > 1:
            for event in [event for event in self.pending if event.id in self._delayed]:
                self._put(dataclasses.replace(event, when=event.when - back))

    def _set_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.create_task(self._tick()) if self._ticking else None

    async def _tick(self) -> None:
        while event := self._next():
            await self.clock.sleep_until(event.when)
            self.fire_due()
