"""Stand between a replay and the world: serve what was recorded, and run what is new."""

import asyncio
import dataclasses
import inspect
import logging
import shlex
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, NoReturn

from ice._values import Plain, is_whole, restore
from ice.errors import IceError
from ice.replay._errors import NewEffectError, ReplayError, revive
from ice.replay._forks import effect_result, function_result, result_type
from ice.replay._masks import holds_a_mask, with_stand_ins
from ice.replay._matching import Matcher
from ice.replay._nearest import explain_new_effect, other_release
from ice.replay._order import Turnstile
from ice.replay._recorded import Recorded, unservable
from ice.replay._values import restored
from ice.store import Call
from ice.trace import Effect, Outcome

logger = logging.getLogger("ice")


@dataclasses.dataclass(frozen=True)
class Policy:
    """What a replay changes, and what it may run."""

    forced: Mapping[int, Plain]
    """New results, by recorded call."""
    strict: bool
    retry_failed: bool
    untrusted: Mapping[str, Plain]
    """Settings that an imported run chose, and that are not the user's own."""


class Playback:
    """The interceptor of one replay."""

    def __init__(self, recorded: Recorded, policy: Policy, recipe_module: str) -> None:
        self._recorded = recorded
        self._policy = policy
        self._recipe_module = recipe_module
        self._matcher = Matcher(recorded, recipe_module)
        finished = map(recorded.calls.__getitem__, recorded.finished)
        self._turnstile = Turnstile(recorded, filter(self._has_a_turn, finished))
        self._open: dict[int, Call] = {}
        self._lost_calls = recorded.lost_calls
        self.replayed = 0
        self.executed = 0
        self.unreached = set(policy.forced)
        self.refusal: IceError | None = None
        """Kept, because the recipe may catch it."""

    def override(self, call: Call, function: Callable[..., Any]) -> tuple[Any] | None:
        found = self._matcher.match(call)
        if found and found.function != call.function:
            self._matcher.objects.note(self._recorded.functions[found.function], function)
        if found and inspect.iscoroutinefunction(function):
            self._open[call.id] = found
            self._turnstile.expect(found)
        if found and found.id in self._policy.forced:
            result = self._force(found, function_result, function)
        elif found and found.served == "fork":
            result = self._force_again(found, function)
        else:
            return None
        self._skip_inside(found)
        call.served = "fork"
        # A plain function, such as a decorator's, that gave a coroutine: its caller awaits it.
        if (found.fields or {}).get("awaited") and not inspect.iscoroutinefunction(function):
            result = asyncio.sleep(0, result)
        return (result,)

    async def before_end(self, call: Call, error: BaseException | None) -> None:
        """Hold a traced call until its turn, since branches take unequal times to unwind."""
        if (found := self._open.pop(call.id, None)) is None:
            return
        self._turnstile.skip(self._left_out(found))
        if error is None or isinstance(error, Exception):
            await self._turnstile.wait(found)
        else:
            self._turnstile.skip([found])

    async def serve(
        self, call: Call, effect: Effect, execute: Callable[[], Awaitable[Outcome]]
    ) -> Outcome:
        found = self._matcher.match(call, effect)
        if found and found.id in self._policy.forced:
            result = self._force(found, effect_result, effect.function)
            self._skip_inside(found)
            await self._turnstile.wait(found)
            return Outcome(result, served="fork")
        if found and self._can_serve(found):
            self._skip_inside(found)
            await self._turnstile.wait(found)
            return self._recall(found, call)
        if found:
            await self._turnstile.wait(found)
        self._part()
        # What could be cached has the same answer however often it is asked.
        if effect.identity and not effect.sampled and (same := self._matcher.earlier_answer(call)):
            return self._recall(same, call)
        self._check_may_run(call, found)
        if not self.executed and (why := other_release(self._recorded.run)):
            logger.warning("%s", why)
        self.executed += 1
        return await execute()

    def on_unrecorded(self, what: str) -> None:
        """See a model request that bypasses the record, and so is always new."""
        if self._policy.strict or self._policy.untrusted:
            self._refuse(
                NewEffectError(
                    f"This replay may run nothing, but the recipe tried to send a model request"
                    f" ({what}) that is not recorded. Wrap its client with ice.clients.traced, and"
                    " run it again."
                )
            )
        self.executed += 1

    def _part(self) -> None:
        self._matcher.objects.parted = True
        self._turnstile.part()

    def _has_a_turn(self, call: Call) -> bool:
        if self._recorded.enclosing_effect(call):
            return False
        if not call.kind:
            return call.status in ("ok", "error")
        return self._can_serve(call) or self._recorded.was_abandoned(call)

    def _can_serve(self, call: Call) -> bool:
        if self._policy.retry_failed and (call.error or not is_whole(call.result)):
            return False
        return not unservable(call)

    def _left_out(self, call: Call) -> list[Call]:
        """Return the calls that a call had made by its end, but has not made this time."""
        taken = self._matcher.taken
        return [
            each
            for child in self._recorded.children.get(call.id, ())
            if child.id not in taken and child.started <= (call.ended or 0)
            for each in self._recorded.subtree(child)
            if each.id not in taken
        ]

    def _skip_inside(self, call: Call) -> None:
        inside = self._recorded.subtree(call)[1:]
        self._matcher.discard(inside)
        self._turnstile.skip(inside)

    def _force(self, call: Call, check: Callable[..., Any], function: Callable[..., Any]) -> Any:
        self.unreached.discard(call.id)
        self._part()
        try:
            result = check(call, function, restore(self._policy.forced[call.id]))
        except IceError as error:
            self._refuse(error)
        self.replayed += 1
        return result

    def _force_again(self, call: Call, function: Callable[..., Any]) -> Any:
        """Keep the change that made the recorded run a fork."""
        if not is_whole(call.result):
            self._refuse(
                ReplayError(
                    f"The result that was given to call {call.id} ({call.name}) could not be stored"
                    f" whole. Give it again: ice fork {call.run} {call.id} --result JSON."
                )
            )
        self.replayed += 1
        return restored(call.result, result_type(function))

    def _recall(self, recorded: Call, call: Call) -> Outcome:
        self.replayed += 1
        if recorded.error:
            call.served, call.fields = "replay", recorded.fields
            raise revive(recorded.error, self._recipe_module)
        fields = restore(recorded.fields or {})
        if (warning := fields.get("warning")) and "notices" in fields:  # Delivery adds it again.
            fields["notices"] = [notice for notice in fields["notices"] if notice != warning]
        result = recorded.result
        if not is_whole(result):
            if not self._matcher.served_a_mask:
                logger.warning(
                    "Call %s (%s) returned a secret, which was not stored. It is not run again, so"
                    " the recipe gets a mask in its place.",
                    recorded.id,
                    recorded.name,
                )
            self._matcher.served_a_mask = True
            result = with_stand_ins(result)
        return Outcome(
            restore(result),
            model=recorded.model,
            input_tokens=recorded.input_tokens,
            output_tokens=recorded.output_tokens,
            cost=recorded.cost,
            fields=fields,
            warning=warning,
            served="fork" if recorded.served == "fork" else "replay",
        )

    def _check_may_run(self, call: Call, found: Call | None) -> None:
        if self.refusal:
            raise self.refusal
        if self._policy.strict:
            message = explain_new_effect(call, found, self._recorded, self._matcher.taken)
            self._refuse(NewEffectError(message))
        if call.may_act and not self._policy.retry_failed and (risk := self._risk(call)):
            self._refuse(ReplayError(f"{risk} To allow that, add --retry-failed to `ice replay`."))
        if untrusted := self._policy.untrusted:
            flags = shlex.join(
                f"--{name.replace('_', '-')}={untrusted[name]}" for name in untrusted
            )
            self._refuse(
                ReplayError(
                    f"A new {call.name} would run with settings that the imported run chose, and"
                    f" you did not. To allow them, add: {flags}"
                )
            )

    def _risk(self, call: Call) -> str | None:
        """Say why a tool that seems to be new may not be safe to run."""
        run = self._recorded.run.id
        if self._matcher.served_a_mask and holds_a_mask(call):
            return (
                f"A new {call.name} needs a secret that run {run} got from an effect, and did not"
                " store. That effect would have to run again."
            )
        if like := self._matcher.unsure.get(call.id):
            return (
                f"A new {call.name} asks what call {like.id} did, of an object with another id, so"
                " it could run a second time. If the id is only a session's, give the class a"
                " __repr__ without it, and run the recipe again."
            )
        if self._lost_calls:
            return f"Run {run} was not stored whole, so {call.name} could run a second time."
        return None

    def _refuse(self, error: IceError) -> NoReturn:
        self.refusal = self.refusal or error
        raise error
