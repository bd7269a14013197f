"""Limits on model calls, tokens and cost: for one run, or shared by a batch."""

import asyncio
import contextlib
import os
import weakref
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from typing import NamedTuple

from ice import settings
from ice._async import loop_local
from ice._values import Plain, dumps
from ice.errors import BudgetError
from ice.settings import Settings
from ice.trace._threads import holds_up_a_loop

_BYTES_IN_A_TOKEN = 2
"""Fewer than in most text, since too large an estimate only makes a call wait its turn."""
_DEARER_OUTPUT = 8


class Size(NamedTuple):
    """The most tokens that a call is likely to take in, and may give out."""

    input: int = 0
    output: int = 0

    @classmethod
    def of(cls, request: Mapping[str, Plain]) -> "Size":
        limit = request.get("max_tokens")
        size = len(dumps(request).encode()) // _BYTES_IN_A_TOKEN
        return cls(size, limit if isinstance(limit, int) else 0)


class Budget:
    """What has been spent. The limits are those in the settings."""

    def __init__(self) -> None:
        self.calls = 0
        self.tokens = 0
        self.cost: float | None = 0.0
        self._in_flight = 0
        self._held_input = self._held_output = 0
        self._most_tokens = 0
        self._highest_price = 0.0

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

    async def admit(self, size: Size, limits: Settings) -> None:
        """Wait until one more call may start, or raise. Follow it with `settle`."""
        queues: weakref.WeakKeyDictionary[Budget, asyncio.Lock]
        queues = loop_local(Budget, weakref.WeakKeyDictionary)
        async with queues.setdefault(self, asyncio.Lock()):
            while self.at_risk(limits) and not holds_up_a_loop():
                await asyncio.sleep(0.005)
            self.hold(size, limits)

    def hold(self, size: Size, limits: Settings) -> None:
        """Count a call that starts now, or raise."""
        self.check(limits)
        self.calls += 1
        self._in_flight += 1
        self._held_input += size.input
        self._held_output += size.output

    def settle(self, size: Size, tokens: int, cost: float | None) -> None:
        """Count a call that has ended."""
        self._in_flight -= 1
        self._held_input -= size.input
        self._held_output -= size.output
        self.spend(tokens=tokens, cost=cost)
        if tokens:
            self._most_tokens = max(self._most_tokens, tokens)
            self._highest_price = max(self._highest_price, (cost or 0) / tokens)

    def at_risk(self, limits: Settings) -> bool:
        """Say whether the calls in flight could use up the rest.

        A call's size is known only afterwards. Without this, a wide fan-out would all be let in.
        """
        if not self._in_flight or (limits.budget_tokens, limits.budget_cost) == (None, None):
            return False
        if not self._most_tokens:
            return True
        least = self._in_flight * self._most_tokens
        tokens = max(least, self._held_input + self._held_output)
        if limits.budget_tokens is not None and self.tokens + tokens >= limits.budget_tokens:
            return True
        priced = max(least, self._held_input + self._held_output * _DEARER_OUTPUT)
        cost = (self.cost or 0) + priced * self._highest_price
        return limits.budget_cost is not None and cost >= limits.budget_cost


_shared: ContextVar[Budget | None] = ContextVar("ice.budget", default=None)
_outside_runs = Budget()

if hasattr(os, "register_at_fork"):  # A child would wait for ever for its parent's calls to end.
    os.register_at_fork(after_in_child=lambda: _shared.set(None))


@contextlib.contextmanager
def shared_budget(budget: Budget | None = None) -> Iterator[Budget]:
    """Make all runs inside this block share the limits in the settings. Inner blocks join it."""
    token = _shared.set(budget := budget or _shared.get() or Budget())
    try:
        yield budget
    finally:
        _shared.reset(token)


def budget_for(limits: Settings, of_run: Budget | None) -> Budget | None:
    """Return the budget that a model call made now counts against, if there is one."""
    if shared := _shared.get():
        return shared
    if (limits.budget_calls, limits.budget_tokens, limits.budget_cost) == (None, None, None):
        return None
    return of_run or _outside_runs


def _reached(amount: str, name: str) -> BudgetError:
    return BudgetError(
        f"The budget of {amount} is spent. Run again, or raise --budget-{name}; replies that are"
        " in the cache cost nothing.",
        fatal=True,
    )
