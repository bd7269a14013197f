"""Release served effects in the order that they finished, without ever waiting for good."""

import asyncio
import contextlib
import heapq
from collections.abc import Iterable

from ice.replay._recorded import Recorded
from ice.store import Call

GRACE_SECONDS = 0.5
"""How much later than recorded an effect may be asked for, and still keep its place."""
MAX_WAIT_SECONDS = 5.0
"""How much of a recipe's own sleeping is waited out."""
SETTLING_TURNS = 100


class Turnstile:
    """While the replay follows the record, an effect waits for those that finished before it.

    An edited recipe may never ask for one of those. So each wait has a limit, and once a limit is
    passed, or the replay is known to have parted, only effects already waiting are kept in order.
    """

    def __init__(self, recorded: Recorded, effects: Iterable[Call]) -> None:
        self._recorded = recorded
        self._order = list(effects)
        self._ranks = {call.id: rank for rank, call in enumerate(self._order)}
        self._next = 0
        self._gone: set[int] = set()
        self._waiting: list[tuple[int, float, asyncio.Future[None]]] = []
        self._changed = asyncio.Event()
        self._following = True
        self._releaser: asyncio.Task[None] | None = None
        self._loop = asyncio.get_running_loop()

    async def wait(self, call: Call) -> None:
        """Return when it is this recorded effect's turn."""
        rank = self._ranks.get(call.id)
        if rank is None or asyncio.get_running_loop() is not self._loop:
            return self.skip([call])
        if call.status != "cancelled" and rank == self._due() and self._was_alone(call):
            return self.skip([call])
        # A call that lost a race or ran out of time is held until the recipe cancels it again.
        held = (call.ended or 0) - call.started + GRACE_SECONDS if call.status == "cancelled" else 0
        turn = self._loop.create_future()
        heapq.heappush(self._waiting, (rank, self._loop.time() + held, turn))
        if self._releaser is None or self._releaser.done():
            self._releaser = self._loop.create_task(self._release())
        self._changed.set()
        try:
            await turn
        finally:
            self._changed.set()

    def skip(self, calls: Iterable[Call]) -> None:
        """Wait for none of these."""
        self._gone.update(self._ranks[call.id] for call in calls if call.id in self._ranks)
        self._wake()

    def part(self) -> None:
        """Note that the replay has left the record, so that what is missing may never come."""
        self._following = False
        self._wake()

    def _wake(self) -> None:
        if self._waiting and not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._changed.set)

    def _due(self) -> int:
        while self._next in self._gone:
            self._next += 1
        return self._next

    def _was_alone(self, call: Call) -> bool:
        """Say whether nothing else happened while the effect ran. It may not even have yielded."""
        due = self._due()
        after = self._recorded.calls.get(call.id + 1)
        return (due == 0 or (self._order[due - 1].ended or 0) <= call.started) and (
            after is None or after.started >= (call.ended or 0)
        )

    async def _release(self) -> None:
        while self._waiting:
            await self._settle()
            rank, held_until, turn = self._waiting[0]
            if not turn.done():
                if self._following and (patience := self._patience(rank, held_until)) > 0:
                    if not await self._changes_within(patience):
                        self._following = False
                    continue
                self._next = max(self._next, rank)
                turn.set_result(None)
            self._gone.add(heapq.heappop(self._waiting)[0])

    def _patience(self, rank: int, held_until: float) -> float:
        if rank <= self._due():
            return held_until - self._loop.time()
        missing, waiting = self._order[self._due()], self._order[rank]
        if (missing.ended or 0) <= waiting.started:  # It should have come and gone by now.
            return GRACE_SECONDS
        return GRACE_SECONDS + min(missing.started - self._recorded.run.started, MAX_WAIT_SECONDS)

    async def _changes_within(self, seconds: float) -> bool:
        self._changed.clear()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._changed.wait()
        return self._changed.is_set()

    async def _settle(self) -> None:
        """Let the recipe act on the last release, as it had time to when effects were slow."""
        for _ in range(SETTLING_TURNS):
            await asyncio.sleep(0)
            # asyncio has no public way to tell that it is idle. Another loop takes all the turns.
            if not getattr(self._loop, "_ready", True):
                return
