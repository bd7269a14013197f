"""A run in progress: it numbers calls, hands them to the writer, and keeps the totals."""

import asyncio
import contextlib
import itertools
import os
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from ice import settings
from ice.errors import StoreError
from ice.store import Call, Run, Status, Writer
from ice.trace._functions import Site, reference
from ice.values import capture, capture_error, interpolations

if TYPE_CHECKING:
    from ice.store._writer import Job
    from ice.trace._effects import Effect, Outcome

current: "ContextVar[tuple[Recording, Call | None] | None]" = ContextVar("ice.call", default=None)
"""The run and the call that new calls belong to. Tasks and `to_thread` inherit it."""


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
        self._settings = settings.current()
        self._writer = Writer.of(self._settings.traces) if self._settings.trace else None
        self._ids = itertools.count(1)
        self._sites: set[Site] = set()
        self.interceptor = interceptor
        self.occurrences: Counter[str] = Counter()
        self.stored = False
        self.run = Run(
            id=os.urandom(8).hex(),
            name=Site(function).name,
            started=time.time(),
            args={name: capture(value, whole=True) for name, value in args.items()},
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
            with settings.override(**vars(self._settings)):
                result = await self._function(**self._args)
        except BaseException as error:
            self._outcome: tuple[Any, ...] = _failure(error)
            raise
        else:
            self._outcome = ("ok", None)
            self.run.result = capture(result)
            return result
        finally:
            current.reset(token)

    async def save(self, also: "Job | None" = None) -> None:
        """End the run, and wait until it is stored, in one transaction with `also`."""
        self.run.status, self.run.error = self._outcome
        self.run.ended = time.time()
        if self._writer:
            with contextlib.suppress(StoreError):  # The writer has said so, or `execute` has.
                await asyncio.wrap_future(self._writer.end(self.run, also))
                self.stored = True

    def start(
        self, site: Site, parent: Call | None, args: Mapping[str, Any], *, whole: bool = False
    ) -> Call:
        """Record that a call has started."""
        call = Call(
            self.run.id,
            next(self._ids),
            parent.id if parent else None,
            site.record.id,
            site.name,
            {name: capture(value, whole=whole) for name, value in args.items()},
            time.time(),
        )
        self.run.calls = max(self.run.calls, call.id)
        for name, value in args.items():
            if (
                type(value) is not str
                and isinstance(value, str)
                and (spans := interpolations(value))
            ):
                call.interpolations = {**(call.interpolations or {}), name: spans}
        if self._writer:
            if site not in self._sites:
                self._sites.add(site)
                self._writer.functions.append(site.record)
            self._writer.started.append(call)
        return call

    def succeed(self, call: Call, result: object, *, whole: bool = False) -> None:
        """Record that a call has returned."""
        call.result = capture(result, whole=whole)
        call.status = "ok"
        self._end(call)

    def fail(self, call: Call, error: BaseException) -> None:
        """Record that a call has raised, or was cancelled."""
        call.status, call.error = _failure(error)
        self._end(call)

    def _end(self, call: Call) -> None:
        call.ended = time.time()
        if self._writer:
            self._writer.ended.append(call)
            if self.run.ended:  # A task that outlived its run; the writer may have stopped.
                self._writer.reopen(self.run)

    @staticmethod
    async def _stored(write: Future[None]) -> None:
        try:
            await asyncio.wrap_future(write)
        except StoreError as error:
            # A wrong folder is refused before anything is spent. A fault never stops a run.
            if error.fatal:
                raise


def _failure(error: BaseException) -> tuple[Status, dict[str, Any] | None]:
    if isinstance(error, (asyncio.CancelledError, KeyboardInterrupt, GeneratorExit)):
        return "cancelled", None
    return "error", capture_error(error)
