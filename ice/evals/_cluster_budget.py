"""One budget for all of a cluster's workers. The scheduler keeps it, and they ask before a call."""

import asyncio
from collections import Counter
from typing import Any

from ice._async import in_daemon_thread, loop_local
from ice.errors import BudgetError
from ice.settings import Settings
from ice.trace import Budget, Size


class RemoteBudget(Budget):
    """A worker's view of the budget of this name."""

    def __init__(self, client: Any, name: str, worker: str) -> None:
        super().__init__()
        self._client, self._name, self._worker = client, name, worker
        self._told: set[asyncio.Future[Any]] = set()

    async def admit(self, size: Size, limits: Settings) -> None:
        async with loop_local(RemoteBudget, asyncio.Lock):
            while (answer := await self._admit(size, limits)) is False:
                await asyncio.sleep(0.05)
        if isinstance(answer, str):
            raise BudgetError(answer, fatal=True)

    def settle(self, size: Size, tokens: int, cost: float | None) -> None:
        self._ask(_settle, size, tokens, cost)

    async def flush(self) -> None:
        """Wait until the scheduler has heard of every call that has ended."""
        while self._told:
            await asyncio.wait(self._told)

    async def _admit(self, size: Size, limits: Settings) -> bool | str:
        await self.flush()

        def give_back(done: asyncio.Future[Any]) -> None:
            if not (done.cancelled() or done.exception()) and done.result() is True:
                self.settle(size, 0, 0.0)

        asking = self._ask(_admit, size, limits)
        try:
            answer: bool | str = await asyncio.shield(asking)
        except asyncio.CancelledError:  # Others must not wait for a call that is never made.
            asking.add_done_callback(give_back)
            raise
        return answer

    def _ask(self, function: Any, *args: Any) -> asyncio.Future[Any]:
        def ask() -> Any:
            return self._client.run_on_scheduler(function, self._name, self._worker, *args)

        self._told.add(asking := asyncio.ensure_future(in_daemon_thread(ask)))
        asking.add_done_callback(self._told.discard)
        return asking


# What follows runs on the scheduler.

_budgets: dict[str, tuple[Budget, Counter[tuple[str, Size]]]] = {}
"""Each with the calls in flight, by worker and size."""


def open_budget(name: str, calls: int, tokens: int, cost: float | None) -> None:
    """Begin a budget, of which this much is spent already."""
    _budgets[name] = Budget(), Counter()
    _budgets[name][0].spend(calls=calls, tokens=tokens, cost=cost)


def close_budget(name: str) -> None:
    del _budgets[name]


def _admit(name: str, worker: str, size: Size, limits: Settings, dask_scheduler: Any) -> bool | str:
    """Return whether a call may start now, or why it never may."""
    if name not in _budgets:
        return "The evaluation has ended."
    budget, in_flight = _budgets[name]
    for holder, held in list(in_flight.elements()):
        if holder not in dask_scheduler.workers:
            _settle(name, holder, held, 0, 0.0)
    if budget.at_risk(limits):
        return False
    try:
        budget.hold(size, limits)
    except BudgetError as error:
        return str(error)
    in_flight[worker, size] += 1
    return True


def _settle(name: str, worker: str, size: Size, tokens: int, cost: float | None) -> None:
    if name in _budgets:
        budget, in_flight = _budgets[name]
        budget.settle(size, tokens, cost)
        in_flight -= Counter([(worker, size)])
