"""The one seam that every effect passes through. The cache, budgets and totals hang on it."""

import asyncio
import copy
import functools
import math
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Literal

import msgspec

from ice import settings
from ice._async import loop_local, queued
from ice._values import Plain, capture, digest
from ice.errors import BudgetError
from ice.store import Cache, Call, Run
from ice.trace._budget import budget_here
from ice.trace._fields import add_fields, notice
from ice.trace._functions import Site
from ice.trace._recording import current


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


_site = functools.cache(Site)
_occurrences_outside_runs: Counter[str] = Counter()


def charged(error: Exception, spent: Outcome) -> Exception:
    """Attach to a failure what it cost, so that totals and budgets count that too."""
    vars(error)["spent"] = spent
    return error


async def perform(effect: Effect) -> Plain:
    """Return an effect's result, from the cache if it is there, and record it as a call."""
    site = _site(effect.function)
    key = digest(effect.kind, site.name, effect.provider, capture(effect.request, whole=True))
    if (context := current.get()) is None:
        sample = _sample(effect, key, _occurrences_outside_runs, repeat=0)
        return _deliver(await _obtain(effect, key, sample))

    recording, parent = context
    sample = _sample(effect, key, recording.occurrences, recording.run.repeat)
    obtain = functools.partial(_obtain, effect, key, sample)
    call = recording.start(site, parent, effect.request, whole=True)
    call.kind, call.key = effect.kind, key
    if parent and not parent.kind:
        like = parent.name, tuple(call.choices) if effect.kind == "model" else call.name
        recording.steps[like] += 1
        call.step, call.step_number = parent.name, recording.steps[like]
    # Whatever an effect does inside belongs to it: that is how a replay can skip it whole.
    token = current.set((recording, call))
    try:
        interceptor = recording.interceptor
        outcome = await (interceptor.serve(call, effect, obtain) if interceptor else obtain())
        _account(outcome, call, recording.run)
        result = _deliver(outcome)
    except BaseException as error:
        # Taken off, so that an enclosing effect does not count it again.
        if spent := vars(error).pop("spent", None):
            _account(spent, call, recording.run)
        recording.fail(call, error)
        raise
    finally:
        current.reset(token)
    recording.succeed(call, result, whole=True)
    return result


def _sample(effect: Effect, key: str, occurrences: Counter[str], repeat: int) -> list[int] | None:
    """Tell the nth sample of a request from the others, so that five samples stay five."""
    if not effect.sampled:
        return None
    occurrences[key] += 1
    return [repeat, occurrences[key]]


async def _obtain(effect: Effect, key: str, sample: list[int] | None) -> Outcome:
    seed = int(digest(key, sample)[:7], 16)
    if effect.identity is None:
        outcome = await effect.execute(seed)
        if outcome.input_tokens and (budget := budget_here(settings.current())):
            budget.spend(tokens=_tokens(outcome), cost=outcome.cost)
        return outcome
    now = settings.current()
    if effect.sampled and not now.cache:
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
    if effect.kind != "model" or (budget := budget_here(limits)) is None:
        return await effect.execute(seed)
    with queued():
        await budget.admit(limits)
    spent = Outcome(None, cost=0.0)
    try:
        return (spent := await effect.execute(seed))
    except Exception as error:
        spent = vars(error).get("spent", spent)
        raise
    finally:
        budget.settle(_tokens(spent), spent.cost)


def _tokens(outcome: Outcome) -> int:
    return (outcome.input_tokens or 0) + (outcome.output_tokens or 0)


def _account(outcome: Outcome, call: Call, run: Run) -> None:
    call.model, call.served, call.cost = outcome.model, outcome.served, outcome.cost
    call.input_tokens, call.output_tokens = outcome.input_tokens, outcome.output_tokens
    if outcome.served is None and outcome.input_tokens is not None:
        run.input_tokens += outcome.input_tokens
        run.output_tokens += outcome.output_tokens or 0
        run.cost = None if run.cost is None or outcome.cost is None else run.cost + outcome.cost


def _deliver(outcome: Outcome) -> Plain:
    if outcome.fields:
        add_fields(**outcome.fields)
    if outcome.warning:
        add_fields(warning=outcome.warning)
        notice(outcome.warning, warning=True)
    return outcome.result
