"""A generative function: a signature and a docstring, with a model for a body."""

import dataclasses
import functools
import inspect
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from typing import Any, ParamSpec, TypeVar, overload

from ice.errors import UsageError
from ice.tools._context import Context, Source, current_context, sources
from ice.tools._signature import describe_fields, to_plain, to_text
from ice.tools._tool import Tool
from ice.tools._turn import PromptOptions, converse

P = ParamSpec("P")
R = TypeVar("R")


@dataclasses.dataclass(frozen=True)
class _Setup:
    instructions: str | None
    tools: list[Source] | None
    """None to use a context's."""
    more_tools: list[Source]
    home: Context | None
    """Where the function was defined."""
    options: PromptOptions


class Generative(Tool[P, Coroutine[Any, Any, R]]):
    """An async function that a model implements. Make one with `generative`."""

    def __init__(self, stub: Callable[..., Any], setup: _Setup, **details: Any) -> None:
        @functools.wraps(stub)
        async def body(*args: Any, **kwargs: Any) -> Any:
            return await self._generate(self._signature.name_arguments(args, kwargs))

        self._stub, self._setup, self._details = stub, setup, details
        description = details.get("description") or (None if stub.__doc__ else setup.instructions)
        super().__init__(body, effect=False, **{**details, "description": description})
        if self._signature.result_error:
            raise self._signature.result_error
        self._instructions = setup.instructions or self.description
        if not self._instructions and not self.parameters:
            raise UsageError(f"{self.name} would send an empty prompt. Give it a docstring.")

    def using(self, *, tools: Source = (), **options: Any) -> "Generative[P, R]":
        """Return this function with more tools, or another `model`, `system` or other option."""
        setup = dataclasses.replace(
            self._setup,
            more_tools=[*self._setup.more_tools, *sources(tools)],
            options=dataclasses.replace(self._setup.options, **options),
        )
        return Generative(self._stub, setup, **self._details)

    async def _generate(self, arguments: dict[str, Any]) -> Any:
        wanted = self._signature.result_type
        returns = None if wanted in (str, type(None), Any, inspect.Signature.empty) else wanted
        value = await converse(
            self._prompt(arguments), self._tools(), arguments, returns, self._setup.options
        )
        return None if wanted is type(None) else value

    def _tools(self) -> Sequence[Source]:
        setup = self._setup
        if setup.tools is not None:
            return [*setup.tools, *setup.more_tools]
        context = setup.home or current_context()
        # Offered to itself, a model tends to pass the work on rather than do it.
        inherited = [
            source
            for source in (context.tools if context else ())
            if getattr(source, "_stub", None) is not self._stub
        ]
        return [*inherited, *setup.more_tools]

    def _prompt(self, arguments: dict[str, Any]) -> str:
        notes = describe_fields(self.parameters)
        given = "\n".join(
            f"{name}{f' ({notes[name]})' if name in notes else ''}: {to_text(to_plain(value))}"
            for name, value in arguments.items()
        )
        wanted = describe_fields(self.returns)
        if note := (self.returns or {}).get("description"):
            wanted = {"The result": note, **wanted}
        result = "\n".join(f"{name}: {note}" for name, note in wanted.items())
        return "\n\n".join(filter(None, [self._instructions, given, result]))


@overload
def generative(stub: Callable[P, Awaitable[R]], /, **options: Any) -> Generative[P, R]: ...
@overload
def generative(**options: Any) -> Callable[[Callable[P, Awaitable[R]]], Generative[P, R]]: ...
def generative(stub: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Have a model implement a function. It returns a valid value of its annotated type, or raises.

    Args:
        instructions: What to ask for. By default, the docstring.
        tools: What the model may call. By default, the tools of the context in which the function
            is defined or, if there is none, called. An empty list offers none.
        options: `name`, `description`, `examples` and `timeout`, as for `tool`; and `model`,
            `system`, `max_rounds`, `max_tokens`, `temperature` and `on_text`, as for `generate`.
    """
    if stub is None:
        return functools.partial(generative, **options)
    names = options.keys() & {"name", "description", "examples", "timeout"}
    details = {name: options.pop(name) for name in names}
    instructions, tools = options.pop("instructions", None), options.pop("tools", None)
    granted = None if tools is None else sources(tools)
    setup = _Setup(instructions, granted, [], current_context(), PromptOptions(**options))
    return Generative(stub, setup, **details)
