"""Limits on model calls, tokens and cost: for one run, or shared by a batch."""

import asyncio
import contextlib
import weakref
from collections.abc import Iterator
from contextvars import ContextVar

from ice import settings
from ice._async import loop_local
from ice.errors import BudgetError
from ice.settings import Settings
from ice.trace._recording import Recording, current


class Budget:
    """What has been spent. The limits are those in the settings."""

    def __init__(self) -> None:
        self.calls = 0
        self.tokens = 0
        self.cost: float | None = 0.0
        self._in_flight = 0
        self._dearest: tuple[int, float] | None = None

    def spend(self, *, calls: int = 0, tokens: int = 0, cost: float | None = 0.0) -> None:
        """Count what was spent elsewhere, as on another machine."""
        self.calls += calls
        self.tokens += tokens
        self.cost = None if self.cost is None or cost is None else self.cost + cost

    def check(self, limits: Settings | None = None) -> None:
        """Raise `BudgetError` if nothing more may be spent."""
        limits = limits or settings.current()
        if limits.budget_calls is not None and self.calls >= limits.budget_calls:
            raise _reached(f"{limits.budget_calls:,} model calls", "calls")
        if limits.budget_tokens is not None and self.tokens >= limits.budget_tokens:
            raise _reached(f"{limits.budget_tokens:,} tokens", "tokens")
        if limits.budget_cost is None:
            return
        if self.cost is None:
            raise BudgetError(
                "The budget on cost cannot be kept, because the model's price is unknown. Give it"
                " in ICE_PRICES, or use --budget-tokens.",
                fatal=True,
            )
        if self.cost >= limits.budget_cost:
            raise _reached(f"${limits.budget_cost:g}", "cost")

    async def admit(self, limits: Settings) -> None:
        """Wait until one more call may start, or raise. Follow it with `settle`."""
        queues: weakref.WeakKeyDictionary[Budget, asyncio.Lock]
        queues = loop_local(Budget, weakref.WeakKeyDictionary)
        async with queues.setdefault(self, asyncio.Lock()):
            while self._in_flight and self._at_risk(limits):
                await asyncio.sleep(0.005)
            self.check(limits)
            self.calls += 1
            self._in_flight += 1

    def settle(self, tokens: int, cost: float | None) -> None:
        """Count a call that has ended."""
        self._in_flight -= 1
        self.spend(tokens=tokens, cost=cost)
        if tokens:
            most_tokens, most_cost = self._dearest or (0, 0.0)
            self._dearest = max(most_tokens, tokens), max(most_cost, cost or 0.0)

    def _at_risk(self, limits: Settings) -> bool:
        """Say whether the calls in flight could use up the rest.

        A call's size is known only afterwards. Without this, a wide fan-out would all be let in.
        """
        if self._dearest is None:
            return limits.budget_tokens is not None or limits.budget_cost is not None
        tokens, cost = (self._in_flight * amount for amount in self._dearest)
        if limits.budget_tokens is not None and self.tokens + tokens >= limits.budget_tokens:
            return True
        return limits.budget_cost is not None and (self.cost or 0) + cost >= limits.budget_cost


_shared: ContextVar[Budget | None] = ContextVar("ice.budget", default=None)
_of_runs: weakref.WeakKeyDictionary[Recording, Budget] = weakref.WeakKeyDictionary()
_outside_runs = Budget()


@contextlib.contextmanager
def shared_budget() -> Iterator[Budget]:
    """Make all runs inside this block share the limits in the settings."""
    token = _shared.set(budget := Budget())
    try:
        yield budget
    finally:
        _shared.reset(token)


def budget_here(limits: Settings) -> Budget | None:
    """Return the budget that a model call made now counts against, if there is one."""
    if shared := _shared.get():
        return shared
    if (limits.budget_calls, limits.budget_tokens, limits.budget_cost) == (None, None, None):
        return None
    context = current.get()
    return _of_runs.setdefault(context[0], Budget()) if context else _outside_runs


def _reached(amount: str, name: str) -> BudgetError:
    return BudgetError(
        f"The budget of {amount} is spent. Run again, or raise --budget-{name}; replies that are"
        " in the cache cost nothing.",
        fatal=True,
    )
