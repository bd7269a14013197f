"""A generative function, or step: a signature and a docstring, with a model for a body."""

import contextlib
import dataclasses
import functools
import inspect
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from typing import Any, ParamSpec, TypeVar, overload

from ice import settings
from ice._values import as_text
from ice.agents import Example, Shape, Task, answer_task
from ice.errors import ModelError, UsageError
from ice.recipe import recipe
from ice.tools._context import Context, Source, current_context, sources
from ice.tools._signature import describe_fields, to_plain, to_text
from ice.tools._step import Choices, plain_examples, shown, values_of, wants_probabilities
from ice.tools._tool import Tool
from ice.tools._turn import PromptOptions, converse

P = ParamSpec("P")
R = TypeVar("R")

_TEXT = (str, type(None), Any, inspect.Signature.empty)
_STEP_OPTIONS = {"instructions", "context", "examples", "extra_examples", "choices"}
_TOOL_OPTIONS = {"name", "description", "timeout"}


@dataclasses.dataclass(frozen=True)
class _Setup:
    tools: list[Source] | None
    """None to use a context's."""
    home: Context | None
    """Where the function was defined."""
    more_tools: Sequence[Source] = ()
    instructions: str | None = None
    context: bool = True
    examples: Sequence[Any] = ()
    extra_examples: Sequence[Any] = ()
    choices: Choices | None = None
    options: PromptOptions = dataclasses.field(default_factory=PromptOptions)
    details: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    """Its options as a tool."""

    def changed(self, **options: Any) -> "_Setup":
        """Sort options into the step's, the tool's and the prompt's."""
        details = {name: options.pop(name) for name in options.keys() & _TOOL_OPTIONS}
        own = {name: options.pop(name) for name in options.keys() & _STEP_OPTIONS}
        for name in own.keys() & {"examples", "extra_examples"}:
            if isinstance(own[name], str):
                raise UsageError("Examples are a list of pairs or of requests, not one string.")
            own[name] = list(own[name])
        if "examples" in own:
            details["examples"] = [each for each in own["examples"] if isinstance(each, str)]
            own["examples"] = [each for each in own["examples"] if not isinstance(each, str)]
        prompt = dataclasses.replace(self.options, **options)
        return dataclasses.replace(self, options=prompt, details={**self.details, **details}, **own)


class Generative(Tool[P, Coroutine[Any, Any, R]]):
    """An async function that a model implements. Make one with `generative`."""

    def __init__(self, stub: Callable[..., Any], setup: _Setup) -> None:
        @functools.wraps(stub)
        async def body(*args: Any, **kwargs: Any) -> Any:
            return await self._generate(self._signature.name_arguments(args, kwargs))

        details = setup.details
        body.__name__ = details.get("name") or body.__name__  # It names the step.
        self._stub, self._setup = stub, setup
        description = details.get("description") or (None if stub.__doc__ else setup.instructions)
        super().__init__(body, effect=False, **{**details, "description": description})
        if self._signature.result_error:
            raise self._signature.result_error
        self._names = list(inspect.signature(stub).parameters)
        self._instructions = setup.instructions or self.description
        if not self._instructions and not self.parameters:
            raise UsageError(f"{self.name} would send an empty prompt. Give it a docstring.")
        self._examples(setup.examples), self._examples(setup.extra_examples)  # Refused at once.

    def using(self, *, tools: Source = (), **options: Any) -> "Generative[P, R]":
        """Return this function with more tools, or other `choices`, `examples` or options."""
        more_tools = [*self._setup.more_tools, *sources(tools)]
        setup = dataclasses.replace(self._setup.changed(**options), more_tools=more_tools)
        return Generative(self._stub, setup)

    async def _generate(self, arguments: dict[str, Any]) -> Any:
        setup, wanted = self._setup, self._signature.result_type
        tools = self._tools()
        if setup.choices is not None or wants_probabilities(wanted):
            return await self._alone(arguments)
        if not tools and not (setup.context and (current_context() or not setup.examples)):
            return await self._alone(arguments)
        returns = None if wanted in _TEXT else wanted
        with contextlib.nullcontext() if setup.context else Context():
            value = await converse(
                self._prompt(arguments), tools, arguments, returns, setup.options
            )
        return None if wanted is type(None) else value

    async def _alone(self, arguments: dict[str, Any]) -> Any:
        """Ask as one task, which depends on nothing but the arguments."""
        setup, wanted, options = self._setup, self._signature.result_type, self._setup.options
        values = values_of(wanted, setup.choices, self.name)
        notes = describe_fields(self.parameters)
        notes |= setup.choices if isinstance(setup.choices, Mapping) else {}
        if note := (self.returns or {}).get("description"):
            notes["The result"] = note
        lines = "\n".join(f"{name}: {note}" for name, note in notes.items())
        task = Task(
            name=self.__name__,
            instructions="\n".join(filter(None, [options.system, self._instructions, lines])),
            examples=self._examples(setup.examples, bool(values)),
            extra_examples=self._examples(setup.extra_examples, bool(values)),
            inputs={name: shown(value) for name, value in arguments.items()},
            returns=None if values else {"type": "string"} if wanted in _TEXT else self.returns,
            choices=list(values),
            max_tokens=options.max_tokens,
            temperature=float(options.temperature),
            thinking=settings.current().thinking,
        )
        result = await answer_task(recipe.agent(options.model), task)
        if values:
            odds = result.renamed(values)
            return odds if wants_probabilities(wanted) else odds.best
        if options.on_text and result:
            options.on_text(as_text(result))
        if wanted is type(None):
            return None
        try:
            return Shape(str if wanted in _TEXT else wanted).build(result)
        except ValueError as error:
            raise ModelError(
                f"{self.name} got a value that does not fit its type: {error}."
            ) from None

    def _examples(self, examples: Sequence[Any], closed: bool = False) -> list[Example]:
        return plain_examples(examples, self._names, closed, self.name)

    def _tools(self) -> Sequence[Source]:
        setup = self._setup
        if setup.tools is not None or not setup.context:
            return [*(setup.tools or ()), *setup.more_tools]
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
        examples = "\n".join(
            f"For {to_text(inputs)}, the result is {to_text(value)}."
            for inputs, value in self._examples(self._setup.examples)
        )
        return "\n\n".join(filter(None, [self._instructions, examples, given, result]))


@overload
def generative(stub: Callable[P, Awaitable[R]], /, **options: Any) -> Generative[P, R]: ...
@overload
def generative(**options: Any) -> Callable[[Callable[P, Awaitable[R]]], Generative[P, R]]: ...
def generative(stub: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Have a model implement a function. It returns a valid value of its annotated type, or raises.

    Args:
        instructions: What to ask for. By default, the docstring.
        context: False makes it a step, which reads no context's history or tools.
        examples: Pairs of inputs by name and the result for them, which the model is shown. A
            string among them is a request that calls for this function, as for `tool`.
        extra_examples: More pairs, for a small model that goes by examples alone.
        choices: The results to choose among, or each with its description.
        tools: What the model may call. By default, the tools of the context in which the function
            is defined or, if there is none, called. An empty list offers none.
        options: `name`, `description` and `timeout`, as for `tool`; and `model`,
            `system`, `max_rounds`, `max_tokens`, `temperature` and `on_text`, as for `generate`.
    """
    if stub is None:
        return functools.partial(generative, **options)
    tools = options.pop("tools", None)
    setup = _Setup(None if tools is None else sources(tools), current_context())
    return Generative(stub, setup.changed(**options))
