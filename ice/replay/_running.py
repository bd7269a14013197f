"""Start a recorded run again."""

import asyncio
import functools
import os
import tempfile
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from ice import settings
from ice._loading import load_recipe
from ice._values import Plain, is_whole
from ice.errors import UsageError
from ice.replay._errors import NotReachedError, ReplayError
from ice.replay._forks import UNSET, Fork, check_early
from ice.replay._recorded import Recorded, recipe_refusal
from ice.replay._serving import Playback, Policy
from ice.replay._values import arguments
from ice.store import Call, Run, Store, import_runs
from ice.trace import Recording

RecipeFunction: TypeAlias = Callable[..., Awaitable[Any]]

# These say who is asked and how, so they are part of a request. The others are today's.
_DESTINATIONS = ("model", "embedding_model", "reranker", "search", "mode")
RESTORED_SETTINGS = (*_DESTINATIONS, "search_chosen", "thinking", "tuning")


@dataclass(frozen=True)
class Replayed:
    """A replay or a fork that has returned."""

    id: str
    result: Any
    recorded: Plain
    """The result of the run that it came from, as stored."""
    replayed: int
    """How many effects were served from that run. A forked call is one."""
    executed: int
    """How many were new, and went to the cache or the world."""


class Replay:
    """One replay or fork, checked and ready to start. Make it within the loop that will run it.

    `recipe` is needed if the run's own cannot be loaded. `args` replace the run's, as do settings
    from a flag or `recipe.settings`.
    """

    def __init__(
        self,
        recorded: Recorded,
        fork: Fork | None = None,
        *,
        recipe: RecipeFunction | str | None = None,
        args: Mapping[str, Any] | None = None,
        strict: bool = False,
        retry_failed: bool = False,
    ) -> None:
        self._origin = origin = recorded.run
        self._point: Call | None
        self._point, result, note = fork.resolve(recorded) if fork else (None, None, None)
        function = recipe_of(origin, recipe)
        if self._point:
            check_early(self._point, result, recorded, function.__module__)
        restored = inherited_settings(origin.settings)
        forced = {self._point.id: result} if self._point else {}
        policy = Policy(
            forced, strict, retry_failed, _untrusted(restored) if origin.imported else {}
        )
        self._playback = Playback(recorded, policy, function.__module__)
        unset: dict[str, Any] = {name: None for name, value in restored.items() if value is None}
        with settings.override(**restored) as now, settings.fixed(replace(now, **unset)):
            self.recording = Recording(
                self._checked(function),
                arguments(recorded, function, args or {}),
                interceptor=self._playback,
                origin=origin.id,
                fork=note,
                repeat=origin.repeat,
            )
        """The new run. Its id is known before it starts."""
        self.recording.before_end = self._playback.before_end
        self.recording.on_unrecorded = self._playback.on_unrecorded
        self.recording.recorded_keys = {call.key for call in recorded.calls.values()}

    @property
    def effects(self) -> dict[str, int]:
        """How many effects have been `replayed` and `executed` so far."""
        return {"replayed": self._playback.replayed, "executed": self._playback.executed}

    async def run(self) -> Replayed:
        """Run it. By the time this returns or raises, the new run is stored."""
        try:
            result = await self.recording.execute()
        finally:
            await self.recording.save()
        return Replayed(self.recording.run.id, result, self._origin.result, **self.effects)

    def _checked(self, function: RecipeFunction) -> RecipeFunction:
        """Fail the run for what went wrong with the replay, whatever the recipe made of it."""

        @functools.wraps(function)
        async def checked(**args: Any) -> Any:
            try:
                result = await function(**args)
            except Exception:
                if self._playback.refusal:
                    raise self._playback.refusal from None
                raise
            if self._playback.refusal:
                raise self._playback.refusal
            if self._point and self._playback.unreached:
                raise NotReachedError(
                    f"The fork never reached call {self._point.id} ({self._point.name}): the recipe"
                    " no longer makes it with the same arguments, so nothing was changed. Fork a"
                    f" call of the new run instead: ice show {self.recording.run.id}."
                )
            return result

        return checked


async def replay(run: str | os.PathLike[str], /, **options: Any) -> Replayed:
    """Run a recipe's present code, serving every unchanged effect from `run`.

    `run` is an id, a unique prefix or `last`, or the `Path` of an export of one run. The options
    are those of `Replay`.
    """
    return await Replay(await _read(run), **options).run()


async def fork(
    run: str | os.PathLike[str],
    call: int,
    /,
    *,
    result: Any = UNSET,
    choose: str | None = None,
    **options: Any,
) -> Replayed:
    """Replay `run`, giving one call another `result`, or making a `classify` `choose`."""
    return await Replay(await _read(run), Fork(call, result, choose), **options).run()


async def _read(run: str | os.PathLike[str]) -> Recorded:
    def read() -> Recorded:
        if isinstance(run, str):
            with Store() as store:
                return Recorded(store, run)
        with tempfile.TemporaryDirectory() as folder, Store(folder) as store:
            runs = import_runs(store, run).runs
            if len(runs) != 1:
                raise ReplayError(f"{run} holds {len(runs)} runs. Export the one to replay.")
            return Recorded(store, runs[0])

    return await asyncio.to_thread(read)


def inherited_settings(recorded: Mapping[str, Plain]) -> dict[str, Plain]:
    """Return the recorded settings that a replay takes on: a flag or an override wins."""
    found = {name: recorded.get(name) for name in RESTORED_SETTINGS}
    found |= {name: found[name] is True for name in ("search_chosen", "thinking")}
    if not str(found["tuning"]).startswith("{"):  # A run holds a tuning's text, never a file name.
        found["tuning"] = "none"
    return {
        name: value
        for name, value in found.items()
        if (name in recorded or value is not None)
        and (is_whole(value) or name == "tuning")
        and settings.origin(name) != "flag"
    }


def _untrusted(restored: Mapping[str, Plain]) -> dict[str, Plain]:
    """Return the settings by which an imported run would send text where the user would not."""
    own = settings.current()
    found = {name: restored.get(name) for name in _DESTINATIONS}
    found = {name: value for name, value in found.items() if value not in (None, vars(own)[name])}
    if restored.get("search_chosen") and not own.search_chosen:
        found.setdefault("search", own.search)
    return found


def recipe_of(run: Run, named: RecipeFunction | str | None) -> RecipeFunction:
    """Load the recipe that is named, or else the run's own."""
    if named is not None:
        return load_recipe(named)
    if reason := recipe_refusal(run):
        raise ReplayError(reason)
    try:
        return load_recipe(str(run.recipe))
    except UsageError as error:
        raise ReplayError(
            f"The recipe of run {run.id} cannot be loaded. {error} Name it with --recipe."
        ) from None
