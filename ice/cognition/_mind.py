"""What a cognitive step is made of: a function that asks the model about a memory."""

import functools
import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypedDict, TypeVar, cast

from ice.agents import Probabilities
from ice.cognition._entry import Entries, Entry, EntryLike, as_entries, brief, shown
from ice.cognition._speech import bare, bare_so_far
from ice.errors import UsageError
from ice.recipe import recipe
from ice.trace import add_fields, trace

if TYPE_CHECKING:
    from ice.cognition._step import CortexStep

P = ParamSpec("P")
T = TypeVar("T")
V = TypeVar("V", covariant=True)

SHOWN_ENTRIES = 20
"""How much of the memory a step's call shows. The model's call, below it, has all."""


class StepOptions(TypedDict, total=False):
    """What can be set for one step."""

    model: str
    temperature: float
    max_tokens: int


@dataclass(frozen=True)
class Thought(Generic[V]):
    """What a cognitive step gives: its value, and the entries to append."""

    value: V
    added: EntryLike | Sequence[EntryLike] = ()
    probabilities: Mapping[str, float] | None = None


class Mind:
    """Asks the model about `step`'s memory. A command is sent last, and is never stored."""

    def __init__(
        self, step: "CortexStep[Any]", options: StepOptions, on_text: Callable[[str], None] | None
    ) -> None:
        if unknown := options.keys() - StepOptions.__optional_keys__:
            known = ", ".join(StepOptions.__annotations__)
            raise UsageError(f"A step has no option {min(unknown)!r}. Use: {known}.")
        self.step = step
        self.name = step.name
        self._options: dict[str, Any] = dict(options)
        self.agent = recipe.agent(self._options.pop("model", None) or step.model)
        self._on_text = on_text

    def __repr__(self) -> str:
        return f"<Mind of {self.name}>"

    async def write(self, command: str) -> str:
        """Return the reply as it came. If the step is streamed, this is its text."""
        return str((await self._chat(command, on_text=self._on_text)).text)

    async def say(self, command: str = "", *, memory: Entries | None = None) -> str:
        """Like `write`, without a leading `Name said:` or the quotes around the reply.

        `memory`, such as worked examples, is sent in place of the step's.
        """
        reply = sent = ""

        def send(text: str) -> None:
            nonlocal sent
            if self._on_text and len(text) > len(sent):
                self._on_text(text[len(sent) :])
                sent = text

        def receive(chunk: str) -> None:
            nonlocal reply
            reply += chunk
            send(bare_so_far(self.name, reply))

        whole = await self._chat(command, memory, on_text=self._on_text and receive)
        text = bare(self.name, whole.text)
        send(text)
        return text

    async def fill(self, command: str, returns: type[T]) -> T:
        """Return a valid value of a type."""
        return cast(T, (await self._chat(command, returns=returns)).value)

    async def choose(
        self, lead: str, choices: Sequence[str], *, examples: str = ""
    ) -> Probabilities:
        """Return the probability that each choice follows `examples`, the transcript and `lead`."""
        found, _ = await self.agent.classify(
            prompt=f"{examples}Conversation:\n{self.step}\n{lead}",
            choices=[f" {choice}" for choice in choices],
        )
        return Probabilities(
            dict(zip(choices, found.values(), strict=True)),
            method=found.method,
            coverage=found.coverage,
            unseen=[choice[1:] for choice in found.unseen],
        )

    async def _chat(self, command: str, memory: Entries | None = None, **request: Any) -> Any:
        entries = self.step.entries if memory is None else as_entries(memory)
        messages = list(map(_message, entries))
        if command:
            messages.append({"role": "system", "content": command})
        return await self.agent.chat(messages=messages, **request, **self._options)


@dataclass(frozen=True)
class CognitiveStep(Generic[V]):
    """A step that is ready to be taken, on any memory and any number of times."""

    think: Callable[[Mind], Awaitable[Thought[V]]]


_thinking: ContextVar[tuple[Mind, list[Thought[Any]]]] = ContextVar("ice.thinking")


def cognitive_step(
    function: Callable[Concatenate[Mind, P], Awaitable[Thought[T]]],
) -> Callable[P, CognitiveStep[T]]:
    """Turn `async def f(mind, ...) -> Thought` into an `f(...)` to pass to `step.next`."""
    signature = inspect.Signature(list(inspect.signature(function).parameters.values())[1:])

    # The trace sees the step as its user wrote it, and a result that a fork can give as JSON.
    @functools.wraps(function, assigned=("__module__", "__name__", "__qualname__"))
    async def think(*args: P.args, **kwargs: P.kwargs) -> dict[str, Any]:
        mind, thoughts = _thinking.get()
        memory = mind.step.entries[-SHOWN_ENTRIES:]
        view: dict[str, Any] = {
            "name": mind.name,
            "earlier": len(mind.step) - len(memory),
            "memory": list(map(shown, memory)),
        }
        add_fields(step=view, **({"tags": mind.step.tags} if mind.step.tags else {}))
        thought = await function(mind, *args, **kwargs)
        if not isinstance(thought, Thought):
            raise UsageError(
                f"The step {function.__name__} returned {brief(thought)}."
                " Return `Thought(value, entries)`."
            )
        entries = as_entries(thought.added)
        thoughts.append(Thought(thought.value, entries, thought.probabilities))
        added = list(map(shown, entries))
        if thought.probabilities:
            view["probabilities"] = thought.probabilities
        add_fields(step={**view, "added": added})
        return {"value": thought.value, "added": added}

    think.__signature__ = signature  # type: ignore[attr-defined]
    traced = trace(think)

    @functools.wraps(function)
    def make(*args: P.args, **kwargs: P.kwargs) -> CognitiveStep[T]:
        signature.bind(*args, **kwargs)  # A wrong call fails where it is written.

        async def take(mind: Mind) -> Thought[T]:
            thoughts: list[Thought[T]] = []
            token = _thinking.set((mind, thoughts))
            try:
                result = await traced(*args, **kwargs)
            finally:
                _thinking.reset(token)
            # A fork skips the call, and gives a `Thought` of its own.
            return thoughts[0] if thoughts else cast(Thought[T], result)

        return CognitiveStep(take)

    make.__signature__ = signature  # type: ignore[attr-defined]
    return make


def _message(entry: Entry) -> dict[str, str]:
    # Providers limit or ignore a message's name, and take a function's result only after its call.
    if entry.role == "function":
        return {
            "role": "user",
            "content": f"{entry.name or 'A function'} returned: {entry.content}",
        }
    return {"role": entry.role, "content": f"{entry.name}: " * bool(entry.name) + entry.content}
