"""A run in progress: it numbers calls, hands them to the writer, and keeps the totals."""

import asyncio
import contextlib
import itertools
import os
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Hashable, Mapping
from concurrent.futures import Future
from contextvars import ContextVar, Token
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from ice import settings
from ice._imports import among_neighbours
from ice._values import Answer, Plain, capture, capture_error, capture_sized, interpolations, mark
from ice.errors import StoreError
from ice.store import MAX_BACKLOG, Call, Run, Status, Writer
from ice.trace._functions import Site, is_hidden, reference
from ice.trace._headroom import headroom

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

    `details` are further fields of the stored `Run`, such as `repeat` or `origin`.
    """

    def __init__(
        self,
        function: Callable[..., Awaitable[Any]],
        args: Mapping[str, Any],
        *,
        interceptor: Interceptor | None = None,
        **details: Any,
    ) -> None:
        self._function = function
        self._args = args
        self._hidden = is_hidden(function)
        self._settings = settings.current()
        self._writer = Writer.of(self._settings.traces) if self._settings.trace else None
        self._ids = itertools.count(1)
        self._sites: set[Site] = set()
        self.interceptor = interceptor
        self.before_end: Callable[[Call, BaseException | None], Awaitable[None]] | None = None
        """Awaited as a traced async function returns or raises, so a replay can keep the order."""
        self.occurrences: Counter[str] = Counter()
        self.steps: Counter[Hashable] = Counter()
        self.stored = False
        self.run = Run(
            id=os.urandom(8).hex(),
            name=Site(function).name,
            started=time.time(),
            args={name: self._shown(value, whole=True) for name, value in args.items()},
            recipe=reference(function),
            folder=str(Path.cwd()),
            settings=capture(self._settings),
            **details,
        )

    async def execute(self) -> Any:
        """Run the function and return its result, leaving the run open until `save`."""
        token = current.set((self, None))
        try:
            if self._writer:
                await self._stored(self._writer.begin(self.run))
            with settings.fixed(self._settings), headroom(), among_neighbours(self._function):
                result = await self._function(**self._args)
        except BaseException as error:
            self._outcome: tuple[Any, ...] = _failure(error, self._hidden)
            raise
        else:
            self._outcome = ("ok", None)
            self.run.result = self._shown(result, whole=False)
            if isinstance(result, Answer) and not self._hidden:
                self.run.details = _capture(result.details, False)[0]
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
                    await asyncio.wrap_future(self._writer.end(self.run, also))
                except Exception:
                    if also:  # The run has ended, whatever became of that.
                        await asyncio.wrap_future(self._writer.end(self.run))
                    raise
                self.stored = True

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
                plain[name], extra = _capture(value, whole)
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
                writer.reopen(run)
        return call

    def succeed(self, call: Call, result: object, *, whole: bool = False) -> None:
        """Record that a call has returned."""
        if type(result) is str and len(result) < _SHORT_TEXT:
            call.result, size = result, len(result)
        else:
            call.result, size = _capture(result, whole)
        self.finish(call, None, size)

    def fail(self, call: Call, error: BaseException) -> None:
        """Record that a call has raised, or was cancelled."""
        self.finish(call, error)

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
                writer.reopen(self.run)

    def _shown(self, value: object, *, whole: bool) -> Plain:
        return HIDDEN if self._hidden else _capture(value, whole)[0]

    @staticmethod
    async def _stored(write: Future[None]) -> None:
        try:
            await asyncio.wrap_future(write)
        except StoreError as error:
            # A wrong folder is refused before anything is spent. A fault never stops a run.
            if error.fatal:
                raise


def _capture(value: object, whole: bool) -> tuple[Plain, int]:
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
