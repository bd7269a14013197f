"""Let calls end in the order that they did, without ever waiting for good."""

import asyncio
import contextlib
import heapq
from collections.abc import Iterable

from ice.replay._recorded import Recorded
from ice.store import Call

GRACE_SECONDS = 0.5
"""How much later than recorded a call may come, and still keep its place."""
MAX_SLEEP_SECONDS = 5.0
"""How long a sleep is waited out where the record cannot show how long it was."""
SETTLING_TURNS = 100


class Turnstile:
    """While the replay follows the record, a call waits for those that finished before it.

    Those are all the effects, and the traced calls that have started again. An edited recipe may
    never get to one. So each wait has a limit, and once a limit is passed, or the replay is known
    to have parted, only calls already waiting are kept in order.
    """

    def __init__(self, recorded: Recorded, calls: Iterable[Call]) -> None:
        self._recorded = recorded
        self._order = list(calls)
        self._ranks = {call.id: rank for rank, call in enumerate(self._order)}
        self._expected = [rank for rank, call in enumerate(self._order) if call.kind]  # A heap.
        self._entered: set[int] = set()
        self._gone: set[int] = set()
        self._waiting: list[tuple[int, float, asyncio.Future[None]]] = []
        self._changed = asyncio.Event()
        self._following = True
        self._releaser: asyncio.Task[None] | None = None
        self._loop = asyncio.get_running_loop()

    def expect(self, call: Call) -> None:
        """Note that a traced async call has started again, so that later calls wait for its end."""
        if (rank := self._rank(call)) is not None:
            self._entered.add(call.id)
            heapq.heappush(self._expected, rank)
            self._wake()

    async def wait(self, call: Call) -> None:
        """Return when it is this recorded call's turn to end."""
        rank = self._rank(call)
        if rank is None or self._may_pass(call, rank):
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
        except asyncio.CancelledError:
            self.skip([call])
            raise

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

    def _rank(self, call: Call) -> int | None:
        """Return a call's place in the order. One made on another thread's loop has none."""
        return self._ranks.get(call.id) if asyncio.get_running_loop() is self._loop else None

    def _due(self) -> int:
        while self._expected and self._expected[0] in self._gone:
            heapq.heappop(self._expected)
        return self._expected[0] if self._expected else len(self._order)

    def _may_pass(self, call: Call, rank: int) -> bool:
        """Say whether a call can end at once, without giving the loop a turn."""
        if self._following:
            is_next = rank <= self._due()
        else:
            is_next = not self._waiting or rank < self._waiting[0][0]
        if not is_next or not call.kind:
            return is_next
        # An effect yielded, unless nothing else happened while it ran.
        after = self._recorded.calls.get(call.id + 1)
        return (
            call.status != "cancelled"
            and (rank == 0 or (self._order[rank - 1].ended or 0) <= call.started)
            and (after is None or after.started >= (call.ended or 0))
        )

    async def _release(self) -> None:
        while self._waiting:
            await self._settle()
            rank, held_until, turn = self._waiting[0]
            if not turn.done():
                if self._following and (rank > self._due() or held_until > self._loop.time()):
                    if not await self._moves_on(rank, held_until):
                        self._following = False
                    continue
                turn.set_result(None)
            self._gone.add(heapq.heappop(self._waiting)[0])

    async def _moves_on(self, rank: int, held_until: float) -> bool:
        """Wait for the recipe to do anything at all, for as long as the record gives reason to."""
        if rank <= (due := self._due()):
            return await self._changes_within(held_until - self._loop.time())
        return await self._changes_within(GRACE_SECONDS) or await self._changes_within(
            self._own_time(self._order[due])
        )

    def _own_time(self, missing: Call) -> float:
        """Return how long the recipe's own code, rather than an effect, may yet hold a call up."""
        recorded = self._recorded
        if missing.id in self._entered:
            seconds = recorded.lull(missing, missing.ended or 0)
        else:
            seconds, call = 0.0, missing
            for above in recorded.ancestors(missing):
                seconds, call = seconds + recorded.lull(above, call.started), above
                if above.id in self._entered:
                    break
        # Among branches that have no calls of their own, the others' effects hide one's sleep.
        if any(not timer.cancelled() for timer in getattr(self._loop, "_scheduled", ())):
            return max(seconds, min((missing.ended or 0) - recorded.run.started, MAX_SLEEP_SECONDS))
        return seconds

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
