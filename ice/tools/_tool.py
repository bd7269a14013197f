"""A tool: a function with a schema, whose calls are checked, approved, limited and recorded."""

import functools
import inspect
import re
import sys
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, Generic, ParamSpec, TypeVar, overload

from ice import agents, settings
from ice._loading import MAIN
from ice._values import Plain, as_text
from ice.errors import IceError, UsageError
from ice.recipe import recipe
from ice.tools._choosing import write_arguments
from ice.tools._running import ToolError, failure, limited, plain_result
from ice.tools._scope import apart
from ice.tools._signature import Schema, Signature, to_plain, to_text
from ice.trace import Effect, Outcome, notice, perform, trace

P = ParamSpec("P")
R = TypeVar("R")

TIMEOUT = 60.0
LONGEST_NAME = 64


class Tool(Generic[P, R]):
    """A function that can be offered to a model. Make one with `tool`."""

    looks_up = True
    """As an action of `dispatch`, it gives facts and not a model's guess."""

    def __init__(
        self,
        function: Callable[P, R],
        *,
        name: str | None = None,
        description: str | None = None,
        examples: Sequence[str] = (),
        timeout: float | None = None,
        effect: bool | None = None,
    ) -> None:
        if not callable(function):
            raise UsageError(f"A tool is made from a function, not from {function!r}.")
        if isinstance(examples, str):
            raise UsageError("A tool's examples are a list of requests, not one string.")
        if timeout is not None and not timeout > 0:
            raise UsageError(f"A tool's timeout is a number of seconds above 0, not {timeout}.")
        inner = getattr(function, "func", function)
        functools.update_wrapper(self, function, updated=())
        self.__name__ = name or getattr(inner, "__name__", type(inner).__name__)
        # Providers accept no other characters in a name.
        self.name = re.sub(r"[^A-Za-z0-9_-]", "_", self.__name__)[:LONGEST_NAME]
        self._identity: object = self.__name__
        self.id = f"{inner.__module__}:{self.name}"
        self._signature = Signature(function, self.name)
        self.description = description or self._signature.description
        self.parameters: Schema | None = self._signature.parameters
        self.returns: Schema | None = self._signature.returns
        self.examples = tuple(examples)
        self.effect = not _is_recipe(function) if effect is None else effect
        self.timeout = TIMEOUT if timeout is None and self.effect else timeout
        self._function: Callable[..., Any] = function
        self._traced: Callable[..., Any] = trace(function)
        self._is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))
        # With these, `inspect` sees an async function, and `trace` one that is traced already.
        self.__code__ = (Tool._call_directly if self._is_async else Tool.__call__).__code__
        self.__defaults__ = self.__kwdefaults__ = None
        self.__annotations__ = getattr(function, "__annotations__", {})
        self._ice_traced = self
        if not self.description:
            notice(
                f"The tool {self.name} has no description, so a model cannot tell when to use it."
                " Give it a docstring.",
                warning=True,
            )

    def __repr__(self) -> str:
        fields = (self.parameters or {}).get("properties", ())
        return f"<tool {self.name}({', '.join(fields)})>"

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        """Call it from Python. Only what is awaited can be an effect."""
        call = self._call_directly if self.effect and self._is_async else self._traced
        if self._signature.has_field_defaults:
            args, kwargs = self._spread(self._signature.name_arguments(args, kwargs))  # type: ignore[assignment]
        return call(*args, **kwargs)  # type: ignore[return-value]

    @functools.cached_property
    def recipe(self) -> Callable[[str], Awaitable[str]]:
        """Answers a question with one call, so that the tool can be an action of `dispatch`."""

        async def answer(question: str) -> str:
            if (self.parameters or {}).get("required") == ["question"]:
                arguments = {"question": question}
            else:
                arguments = await write_arguments(recipe.agent(), self, question)
            with apart():
                return as_text(await self.call(arguments))

        answer.__name__ = f"use_{self.name}"
        return trace(answer)

    async def call(self, arguments: Mapping[str, Any] | None = None, /, **named: Any) -> Plain:
        """Call it as a model does: JSON in and out, validated, approved and within its time."""
        try:
            valid = self._validate(to_plain({**(arguments or {}), **named}))
        except ValueError as error:
            raise ToolError(f"Bad arguments for {self.name}: {error}.") from None
        await self._approve(valid)

        args, kwargs = self._spread(valid)
        call = functools.partial(self._function if self.effect else self._traced, *args, **kwargs)
        work = functools.partial(
            plain_result, self.name, self.timeout, call, is_async=self._is_async
        )

        async def run() -> Plain:
            try:
                return await limited(self.name, self.timeout, work)
            except IceError:
                raise
            # As one type, which a replay can always raise again. Nor may a tool end the program.
            except (Exception, SystemExit) as error:
                raise failure(self.name, error) from error

        return await (self._perform(valid, run) if self.effect else run())

    def _validate(self, arguments: Plain) -> dict[str, Any]:
        return self._signature.validate(arguments)

    async def _call_directly(self, *args: Any, **kwargs: Any) -> Any:
        arguments = self._signature.name_arguments(args, kwargs)
        live = []

        async def run() -> Any:
            call = functools.partial(self._function, *args, **kwargs)
            live.append(await limited(self.name, self.timeout, call))
            return live[0]

        await self._approve(arguments)
        stored = await self._perform(arguments, run)
        return live[0] if live else self._signature.revive(stored)

    async def _approve(self, arguments: Mapping[str, Any]) -> None:
        if settings.current().mode == "approval":
            await agents.approve(f"Call {self.name} with {to_text(to_plain(arguments))}")

    async def _perform(
        self, arguments: Mapping[str, Any], run: Callable[[], Awaitable[Any]]
    ) -> Plain:
        async def execute(seed: int) -> Outcome:
            return Outcome(to_plain(await run()))

        request = to_plain(arguments)
        return await perform(Effect(kind="tool", function=self, request=request, execute=execute))

    def _spread(self, arguments: Mapping[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return self._signature.spread(arguments)


AnyTool = Tool[..., Any]


@overload
def tool(function: Callable[P, R], /, **options: Any) -> Tool[P, R]: ...
@overload
def tool(**options: Any) -> Callable[[Callable[P, R]], Tool[P, R]]: ...
def tool(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Make a function a tool. No model may call it until it is granted, as by `use_tool`.

    Args:
        name: What the model calls it. By default, the function's name.
        description: When to use it. By default, the docstring.
        examples: Requests that call for it. A small model and an `Index` go by these.
        timeout: Seconds that a call may take: by default 60, and no limit for a recipe.
        effect: False for a recipe, whose steps can be replayed and forked one by one. By default,
            false for a function that was given to `recipe.main`.
    """
    if function is None:
        return functools.partial(tool, **options)
    if not isinstance(function, Tool):
        return Tool(function, **options)
    if options:
        raise UsageError(f"{function.name} is a tool already. Give the options where it is made.")
    return function


def _is_recipe(function: Callable[..., Any]) -> bool:
    main = getattr(sys.modules.get(function.__module__), MAIN, None)
    return main is not None and inspect.unwrap(main) is inspect.unwrap(function)
