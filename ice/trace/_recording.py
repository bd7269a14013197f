"""A run in progress: it numbers calls, hands them to the writer, and keeps the totals."""

import asyncio
import contextlib
import functools
import itertools
import os
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Container, Hashable, Mapping
from contextvars import ContextVar, Token
from typing import TYPE_CHECKING, Any, Protocol

from ice import settings
from ice._imports import among_neighbours
from ice._values import Answer, Plain, capture, capture_error, capture_sized, interpolations, mark
from ice.errors import StoreError
from ice.store import MAX_BACKLOG, Call, OpenRun, Run, Status, Writer
from ice.trace._budget import Budget, budget_for
from ice.trace._functions import Site, is_hidden, reference
from ice.trace._headroom import headroom
from ice.trace._watching import watching

if TYPE_CHECKING:
    from ice.store import Write
    from ice.trace._effects import Effect, Outcome

current: "ContextVar[tuple[Recording, Call | None] | None]" = ContextVar("ice.call", default=None)
"""The run and the call that new calls belong to. Tasks and `to_thread` inherit it."""

HIDDEN = mark("hidden")

_SHORT_TEXT = 1_000
_CALL_BYTES = 600
_STACK_FULL: dict[str, Plain] = {
    "type": "RecursionError",
    "module": "builtins",
    "message": "",
    "fatal": False,
    "traceback": "",
}

if hasattr(os, "register_at_fork"):  # A forked child would reuse the run's call ids.
    os.register_at_fork(after_in_child=lambda: current.set(None))


def leave(token: Token[Any]) -> None:
    """Go back to the call that was current before."""
    try:  # noqa: SIM105 (`suppress` would take a tenth of a call's time)
        current.reset(token)
    except ValueError:  # The garbage collector is closing a coroutine, from another context.
        pass


class Interceptor(Protocol):
    """Stands between a run and the world, as a replay does."""

    def override(self, call: Call, function: Callable[..., Any]) -> tuple[Any] | None:
        """See a traced call start. Return `(result,)` to skip its body, or None to let it run."""

    async def serve(
        self, call: Call, effect: "Effect", execute: Callable[[], Awaitable["Outcome"]]
    ) -> "Outcome":
        """Return an effect's outcome, from `execute` or from anywhere else."""


class Recording:
    """One run of `function`, under the settings in force when it is made.

    With `own_samples`, its samples are neither taken from the cache nor shared with other runs.
    `details` are further fields of the stored `Run`, such as `repeat` or `origin`.
    """

    def __init__(
        self,
        function: Callable[..., Awaitable[Any]],
        args: Mapping[str, Any],
        *,
        interceptor: Interceptor | None = None,
        own_samples: bool = False,
        **details: Any,
    ) -> None:
        self._function = function
        self.module: str = getattr(function, "__module__", "")
        self._args = args
        self._hidden = is_hidden(function)
        self._settings = settings.current()
        self._writer = Writer.of(self._settings.traces) if self._settings.trace else None
        self._ids = itertools.count(1)
        self._sites: set[Site] = set()
        self.interceptor = interceptor
        self.before_end: Callable[[Call, BaseException | None], Awaitable[None]] | None = None
        """Awaited as a traced async function returns or raises, so a replay can keep the order."""
        self.on_unrecorded: Callable[[str], None] | None = None
        """Told of each model request that bypasses `perform`, so a replay can refuse it."""
        self.own_samples = own_samples
        self.recorded_keys: Container[str | None] = ()
        """The requests of the run that this one replays, whose samples new ones must not repeat."""
        self.budget = Budget()
        self._warned = False
        self.occurrences: defaultdict[str, int] = defaultdict(int)
        self.steps: defaultdict[Hashable, int] = defaultdict(int)
        self.changed: set[tuple[str, str]] = set()
        """The attributes that its effects have changed, each with its class."""
        self.stored = False
        folder = os.getcwd()  # noqa: PTH109 (ten times as quick)
        self.run = Run(
            id=os.urandom(8).hex(),
            name=Site(function).name,
            started=time.time(),
            args={name: self._shown(value, whole=True) for name, value in args.items()},
            recipe=reference(function, folder),
            folder=folder,
            settings=_captured_settings(self._settings),
            **details,
        )
        self._open = OpenRun(self.run)

    async def execute(self, *, wait: bool = True) -> Any:
        """Run the function and return its result, leaving the run open until `save`.

        It first waits for the run to be stored, to refuse a wrong folder, unless told not to.
        """
        token = current.set((self, None))
        try:
            if self._writer:
                await self._begin(self._writer, wait)
            with (
                settings.fixed(self._settings),
                self._open.secrets.in_force(),
                headroom(),
                among_neighbours(self._function),
                watching(self._unrecorded),
            ):
                result = await self._function(**self._args)
        except BaseException as error:
            self._outcome: tuple[Any, ...] = _failure(error, self._hidden)
            raise
        else:
            self._outcome = ("ok", None)
            self.run.result = self._shown(result, whole=False)
            if isinstance(result, Answer) and not self._hidden:
                self.run.details = capture_untraced(result.details, False)[0]
            return result
        finally:
            leave(token)

    async def save(self, also: "Write | None" = None) -> None:
        """End the run, and wait until it is stored, in one transaction with `also`."""
        self.run.status, self.run.error = self._outcome
        self.run.ended = time.time()
        if self._writer:
            with contextlib.suppress(StoreError):  # The writer has said so, or `execute` has.
                try:
                    await self._writer.end(self._open, also)
                except Exception:
                    if also:  # The run has ended, whatever became of that.
                        await self._writer.end(self._open)
                    raise
                self.stored = not self._open.lost

    @property
    def is_backed_up(self) -> bool:
        return self._writer is not None and self._writer.backlog > MAX_BACKLOG // 2

    async def make_room(self) -> None:
        """Wait for a writer that has fallen behind, without holding up the event loop."""
        if self._writer:
            await self._writer.make_room()

    def start(
        self, site: Site, parent: Call | None, args: Mapping[str, Any], *, whole: bool = False
    ) -> Call:
        """Record that a call has started."""
        run = self.run
        plain = dict.fromkeys(args, HIDDEN) if site.hidden else {**args}
        size = _CALL_BYTES
        spans = None
        for name, value in plain.items():
            if type(value) is str and len(value) < _SHORT_TEXT:
                size += len(value)
            elif value is not None:
                plain[name], extra = capture_untraced(value, whole)
                size += extra
                if type(plain[name]) is str and (found := interpolations(value)):
                    spans = {**(spans or {}), name: found}
        number = next(self._ids)
        call = Call(
            run.id,
            number,
            parent.id if parent else None,
            site.record.id,
            site.name,
            plain,
            time.time(),
        )
        call.interpolations = spans
        if number > run.calls:
            run.calls = number
        if writer := self._writer:
            if site not in self._sites:
                writer.functions.append(site.record)
                self._sites.add(site)
            writer.started.append(call)
            writer.backlog += size
            if writer.backlog > MAX_BACKLOG:
                writer.catch_up()
            if run.ended:
                writer.reopen(self._open)
        return call

    def succeed(self, call: Call, result: object, *, whole: bool = False) -> None:
        """Record that a call has returned."""
        if type(result) is str and len(result) < _SHORT_TEXT:
            call.result, size = result, len(result)
        else:
            call.result, size = capture_untraced(result, whole)
        self.finish(call, None, size)

    def finish(
        self, call: Call, error: BaseException | None, size: int = 0, hidden: bool = False
    ) -> None:
        """Record the end of a call whose result, of about `size` bytes, is already set."""
        call.ended = time.time()
        if error is None:
            call.status = "ok"
        else:
            try:
                call.status, call.error = _failure(error, hidden)
            except RecursionError:  # No room to describe it; a call further out will.
                call.status, call.error = "error", _STACK_FULL
            size += len(call.error["traceback"]) if call.error else 0
        if writer := self._writer:
            writer.ended.append(call)
            writer.backlog += size
            if self.run.ended:
                writer.reopen(self._open)

    def _unrecorded(self, what: str) -> None:
        """Count a model request that the run's own code is about to send, or raise."""
        call = (current.get() or (None, None))[1]
        if call and call.kind in ("model", "search"):  # An effect's own request.
            return
        if self.on_unrecorded:
            self.on_unrecorded(what)
        if budget := budget_for(self._settings, self.budget):
            budget.check(self._settings)
            budget.spend(calls=1, cost=None)
        self.run.cost = None
        if not self._warned:
            from ice.trace._fields import notice

            self._warned = True
            notice(
                f"A model request ({what}) was not recorded, so the run's cost is unknown and a"
                " replay cannot serve it. Wrap its client with ice.clients.traced, and use"
                " ThreadPoolExecutor for threads.",
                warning=True,
            )

    def _shown(self, value: object, *, whole: bool) -> Plain:
        return HIDDEN if self._hidden else capture_untraced(value, whole)[0]

    async def _begin(self, writer: Writer, wait: bool) -> None:
        try:
            await writer.begin(self._open, wait=wait)
        except StoreError as error:
            # A wrong folder is refused before anything is spent. A fault never stops a run.
            if error.fatal:
                raise


@functools.lru_cache(maxsize=8)
def _captured_settings(now: settings.Settings) -> Plain:
    """A server's runs share their settings, and so one copy of them, which nothing may change."""
    return capture(now)


def capture_untraced(value: object, whole: bool) -> tuple[Plain, int]:
    """Return `capture_sized(value, whole)`, without recording what that calls."""
    if value is None or type(value) is bool or (type(value) is int and -1e18 < value < 1e18):
        return value, 0
    token = current.set(None)  # A `repr` may call something traced, which would capture it again.
    try:
        return capture_sized(value, whole)
    finally:
        current.reset(token)


def _failure(error: BaseException, hidden: bool) -> tuple[Status, dict[str, Any] | None]:
    if isinstance(error, (asyncio.CancelledError, KeyboardInterrupt, GeneratorExit)):
        return "cancelled", None
    described = capture_error(error)
    return "error", described | {"message": "(hidden)", "traceback": ""} if hidden else described
