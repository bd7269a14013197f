"""The one seam that every effect passes through. The cache, budgets and totals hang on it."""

import asyncio
import copy
import functools
import math
import os
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Literal

import msgspec

from ice import settings
from ice._async import loop_local, queued
from ice._values import Plain, capture, digest
from ice.errors import BudgetError
from ice.store import Cache, Call, Run
from ice.trace._budget import Size, budget_for
from ice.trace._fields import add_fields, notice
from ice.trace._functions import site_of
from ice.trace._owners import as_owner, lasting, traits_of
from ice.trace._recording import Recording, current
from ice.trace._threads import stop_if_cancelled
from ice.trace._watching import escaped


class Outcome(msgspec.Struct, frozen=True):
    """What an effect gave. All of it is plain data, so it reads back from a store unchanged."""

    result: Plain
    model: str | None = None
    """The model or service that really answered."""
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    fields: dict[str, Plain] = {}
    """Facts about the result, stored with the call."""
    warning: str | None = None
    served: Literal["cache", "replay", "fork"] | None = None


class Effect(msgspec.Struct, frozen=True, kw_only=True):
    """A call that leaves the program, as the recipe made it."""

    kind: str
    function: Callable[..., Any]
    """What the recipe called. It gives the stored call its name and source."""
    request: Mapping[str, Any]
    """The arguments by name, as plain data."""
    execute: Callable[[int], Awaitable[Outcome]]
    """Does the work, retries included. It is given a seed, for use if it samples."""
    provider: str = ""
    """Who is asked, as the settings name them: `local`, `ddgs`."""
    identity: Callable[[], Awaitable[str]] | None = None
    """Finds the endpoint and model behind `provider`. Without it, nothing is cached."""
    sampled: bool = False
    cache_seconds: float = math.inf
    adjust: Callable[[Outcome], Awaitable[Outcome]] | None = None
    """Changes the outcome after the cache and any replay, as a tuning does."""


def charged(error: Exception, spent: Outcome) -> Exception:
    """Attach to a failure what it cost, so that totals and budgets count that too."""
    vars(error)["spent"] = spent
    return error


async def perform(effect: Effect) -> Plain:
    """Return an effect's result, from the cache if it is there, and record it as a call."""
    stop_if_cancelled()
    site = site_of(effect.function)
    key = digest(effect.kind, site.name, effect.provider, capture(effect.request, whole=True))
    if (context := current.get()) is None:
        if effect.kind == "model":
            escaped(site.name)
        return await _deliver(effect, await _obtain(effect, key, None))

    recording, parent = context
    obtain = functools.partial(_obtain, effect, key, _sample(effect, key, recording))
    call = recording.start(site, parent, effect.request, whole=True)
    call.kind, call.key = effect.kind, key
    if parent and not parent.kind:
        like = parent.name, tuple(call.choices) if effect.kind == "model" else call.name
        recording.steps[like] += 1
        call.step, call.step_number = parent.name, recording.steps[like]
    traits = traits_of(effect.function, effect.request, recording.module) if call.may_act else None
    call.owner = as_owner(traits) if traits else None
    # Whatever an effect does inside belongs to it: that is how a replay can skip it whole.
    token = current.set((recording, call))
    try:
        if recording.is_backed_up:
            await recording.make_room()
        interceptor = recording.interceptor
        try:
            outcome = await (interceptor.serve(call, effect, obtain) if interceptor else obtain())
        finally:
            if traits and len(traits) > 1:
                scope = site.record.name.rpartition(".")[0]
                after = traits_of(effect.function, effect.request, recording.module)
                call.owner = as_owner(lasting(traits, after, recording.changed, scope))
        _account(outcome, call, recording.run)
        result = await _deliver(effect, outcome)
    except BaseException as error:
        # Taken off, so that an enclosing effect does not count it again.
        if spent := vars(error).pop("spent", None):
            _account(spent, call, recording.run)
        recording.finish(call, error)
        raise
    finally:
        current.reset(token)
    recording.succeed(call, result, whole=True)
    return result


def _sample(effect: Effect, key: str, recording: Recording) -> list[Plain] | None:
    """Name the nth sample of a request, so that five stay five and a rerun gets the same five."""
    if not effect.sampled or recording.own_samples:
        return None
    recording.occurrences[key] += 1
    sample: list[Plain] = [recording.run.repeat, recording.occurrences[key]]
    # A fork may skip samples, so its count could name one that it has been served.
    return [*sample, recording.run.origin] if key in recording.recorded_keys else sample


async def _obtain(effect: Effect, key: str, sample: list[Plain] | None) -> Outcome:
    now = settings.current()
    if effect.identity is None and not effect.sampled and effect.kind != "model":
        return await _execute(effect, 0, now)  # It has no use for a seed.
    is_new = effect.sampled and not (sample and now.cache)
    seed = int((os.urandom(4).hex() if is_new else digest(key, sample))[:7], 16)
    if is_new or effect.identity is None:
        return await _execute(effect, seed, now)
    cache_key = digest(key, await effect.identity(), sample)

    async def fetch() -> Outcome:
        if not now.cache:
            return await _execute(effect, seed, now)
        cache = Cache.of(now.traces)
        if (cached := await cache.get(cache_key)) is not None:
            return Outcome(**{**cached, "served": "cache"})
        outcome = await _execute(effect, seed, now)
        if outcome.result != []:  # A search that finds nothing may only have been blocked.
            await cache.put(cache_key, msgspec.structs.asdict(outcome), effect.cache_seconds)
        return outcome

    return await _once((cache_key, now.cache and now.traces), fetch)


async def _once(key: object, fetch: Callable[[], Awaitable[Outcome]]) -> Outcome:
    """Let requests that are the same as one in flight wait for its outcome."""
    flights: dict[object, list[asyncio.Future[Outcome | None]]] = loop_local(_once, dict)
    while key in flights:
        flights[key].append(asyncio.get_running_loop().create_future())
        with queued():
            if outcome := await flights[key][-1]:
                return outcome
    flights[key] = []
    outcome = failure = None
    try:
        return (outcome := await fetch())
    except Exception as error:
        # Like a cancellation, a spent budget is the leader's own: another takes over.
        failure = None if isinstance(error, BudgetError) else error
        raise
    finally:
        for waiter in flights.pop(key):
            if waiter.cancelled():
                continue
            if failure:
                waiter.set_exception(failure)
            else:
                shared = outcome and msgspec.structs.replace(outcome, served="cache")
                waiter.set_result(copy.deepcopy(shared))


async def _execute(effect: Effect, seed: int, limits: settings.Settings) -> Outcome:
    context = current.get()
    if (budget := budget_for(limits, context[0].budget if context else None)) is None:
        return await effect.execute(seed)
    if effect.kind != "model" or effect.provider.startswith("human"):
        outcome = await effect.execute(seed)
        if outcome.input_tokens:
            budget.spend(tokens=_tokens(outcome), cost=outcome.cost)
        return outcome
    is_weighed = (limits.budget_tokens, limits.budget_cost) != (None, None)
    size = Size.of(capture(effect.request, whole=True)) if is_weighed else Size()
    with queued():
        await budget.admit(size, limits)
    spent = Outcome(None, cost=0.0)
    try:
        return (spent := await effect.execute(seed))
    except Exception as error:
        spent = vars(error).get("spent", spent)
        raise
    finally:
        budget.settle(size, _tokens(spent), spent.cost)


def _tokens(outcome: Outcome) -> int:
    return (outcome.input_tokens or 0) + (outcome.output_tokens or 0)


def _account(outcome: Outcome, call: Call, run: Run) -> None:
    call.model, call.served, call.cost = outcome.model, outcome.served, outcome.cost
    call.input_tokens, call.output_tokens = outcome.input_tokens, outcome.output_tokens
    if outcome.served is None and outcome.input_tokens is not None:
        run.input_tokens += outcome.input_tokens
        run.output_tokens += outcome.output_tokens or 0
        run.cost = None if run.cost is None or outcome.cost is None else run.cost + outcome.cost


async def _deliver(effect: Effect, outcome: Outcome) -> Plain:
    if effect.adjust:
        outcome = await effect.adjust(outcome)
    if outcome.fields:
        add_fields(**outcome.fields)
    if outcome.warning:
        add_fields(warning=outcome.warning)
        notice(outcome.warning, warning=True)
    return outcome.result
