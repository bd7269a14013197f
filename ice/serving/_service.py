"""A recipe on offer: what a client may give it, how many may wait, and what they are told."""

import asyncio
import contextlib
import inspect
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from concurrent.futures import Future
from pathlib import Path
from typing import Annotated, Any, NotRequired, cast

from pydantic import Field, PydanticUserError, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from ice import settings
from ice._async import abandoned, loop_local
from ice._loading import Parameters, load_recipe
from ice._text import shorten
from ice._values import Answer, Plain, annotation, capture, scrub
from ice.errors import BudgetError, IceError, ModelError, SearchError, UsageError, is_fatal, leaves
from ice.trace import Recording, wrapping

MAX_RUNNING = 32
MAX_WAITING = 128

logger = logging.getLogger("ice")


class Source(TypedDict):
    title: str
    text: str
    source: str
    score: float | None
    quote: str | None


class Finished(TypedDict):
    run: Annotated[str, Field(description="The id of the stored run.")]
    result: Any
    sources: list[Source]
    confidence: float | None
    actions: dict[str, float]
    input_tokens: int
    output_tokens: int


class RequestError(IceError):
    """What a client is told of a request that gave no result, with its HTTP status."""

    def __init__(self, status: int, message: str, run: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.run = run


class Service:
    """Runs one recipe for clients, under the settings in force when it is made."""

    def __init__(
        self,
        recipe: Callable[..., Any] | str,
        args: Mapping[str, Any] | None = None,
        max_running: int = MAX_RUNNING,
        max_waiting: int = MAX_WAITING,
    ) -> None:
        if max_running < 1 or max_waiting < 0:
            raise UsageError("max_running must be 1 or more, and max_waiting 0 or more.")
        self.function = load_recipe(recipe)
        self.name: str = self.function.__name__
        self.description = inspect.getdoc(self.function) or f"Run the recipe {self.name}."
        self.settings = settings.current()
        parameters = Parameters(self.function, Path.cwd())
        if unknown := (args or {}).keys() - parameters.types.keys():
            raise UsageError(
                f"{self.name} has no parameter {min(unknown)!r}."
                f" It has: {', '.join(parameters.types) or 'none'}."
            )
        self.fixed = parameters.convert(args or {})
        self.types = _open_types(self.function, parameters, self.fixed)
        """The parameters that a client may set."""
        self.required = parameters.required - self.fixed.keys()
        if closed := self.required - self.types.keys():
            raise UsageError(
                f"{self.name} needs {min(closed)}, which is not plain data, so no client may set"
                f" it. Give it with --arg {min(closed)}=VALUE."
            )
        fields = {n: t if n in self.required else NotRequired[t] for n, t in self.types.items()}
        arguments = with_config(extra="forbid")(cast(Any, TypedDict)("Arguments", fields))
        self.arguments: TypeAdapter[dict[str, Any]] = TypeAdapter(arguments)
        self._max_running, self._places = max_running, max_running + max_waiting
        self._store_works = False
        self._lingering: set[asyncio.Task[None]] = set()

    @contextlib.contextmanager
    def place(self) -> Iterator[None]:
        """Hold a place in the queue for a `run`, or refuse."""
        if self._places <= len(self._lingering):
            raise RequestError(429, "Too many requests are waiting. Try again shortly.")
        self._places -= 1
        try:
            with wrapping:
                yield
        finally:
            self._places += 1

    async def run(
        self, args: Mapping[str, Any], function: Callable[..., Awaitable[Any]] | None = None
    ) -> Finished:
        """Run the recipe, or a `function` that calls it. By the end the run is stored."""
        given = args if function else {**args, **self.fixed}
        recording = None
        try:
            async with self._turn():
                with settings.fixed(self.settings):
                    recording = Recording(function or self.function, given, own_samples=True)
                try:
                    result = await recording.execute(wait=not self._store_works)
                except (Exception, SystemExit, BaseExceptionGroup) as error:
                    raise _failure(error, recording.run.id) from None
        finally:
            if recording:  # The next run need not wait for the disk too.
                await recording.save()
                self._store_works = recording.stored
        details = capture(result.details, whole=True) if isinstance(result, Answer) else {}
        return Finished(
            run=recording.run.id,
            result=capture(result, whole=True),
            sources=details.get("sources", []),
            confidence=details.get("confidence"),
            actions=details.get("actions", {}),
            input_tokens=recording.run.input_tokens,
            output_tokens=recording.run.output_tokens,
        )

    @contextlib.asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        """Wait to be one of those running. A cancelled run is one until its threads have ended."""
        running = loop_local(self, lambda: asyncio.Semaphore(self._max_running))
        await running.acquire()
        threads: list[Future[Any]] = []
        abandoned.set(threads)
        cancelled = False
        try:
            yield
        except asyncio.CancelledError:
            cancelled = True
            raise
        finally:
            if cancelled and threads:
                self._lingering.add(task := asyncio.create_task(_ended(threads)))
                task.add_done_callback(self._lingering.discard)
                task.add_done_callback(lambda _: running.release())
            else:
                running.release()


async def _ended(threads: list[Future[Any]]) -> None:
    while threads:
        await asyncio.gather(asyncio.wrap_future(threads.pop()), return_exceptions=True)


def validated(shape: TypeAdapter[Any], body: bytes | str) -> Any:
    """Return what a request's JSON holds, or refuse it without repeating it."""
    try:
        return shape.validate_json(body or "{}", strict=True)
    except ValidationError as error:
        problems = (
            f"{'.'.join(map(str, each['loc'])) or 'the body'}: {each['msg']}"
            for each in error.errors(include_url=False, include_context=False)[:5]
        )
        listed = "; ".join(shorten(problem, 200) for problem in problems)
        raise RequestError(422, f"The request is not valid ({listed}).") from None


def _open_types(
    function: Callable[..., Any], parameters: Parameters, fixed: Mapping[str, Plain]
) -> dict[str, Any]:
    types = {}
    for name, kind in parameters.types.items():
        if name in parameters.plain and name not in fixed:
            # As written, since it may allow None, or set limits.
            written = annotation(function, name)
            with contextlib.suppress(PydanticUserError):  # A class that only Python can give.
                TypeAdapter(kind).json_schema()
                types[name] = kind if written is Any else written
    return types


def _failure(raised: BaseException, run: str) -> RequestError:
    """Tell a client what is its own doing. Any other message may hold what is the owner's."""
    error = leaves(raised)[0]
    if isinstance(error, BudgetError):
        return RequestError(402, f"Run {run} used up its budget.", run)
    if isinstance(error, UsageError) and not is_fatal(raised):
        return RequestError(422, f"Run {run} was refused. {scrub(str(error))}", run)
    kind = type(error).__name__
    logger.warning("Run %s failed with %s: %s", run, kind, shorten(scrub(str(error)), 300))
    status = 502 if isinstance(error, (ModelError, SearchError)) else 500
    return RequestError(
        status, f"Run {run} failed with {kind}. The server's owner can see why.", run
    )
