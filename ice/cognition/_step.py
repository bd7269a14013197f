"""`CortexStep`, and the two ways in which it meets a model: through a `Mind`, or a `Stream`."""

import asyncio
from collections.abc import (
    AsyncIterator,
    Awaitable,
    Callable,
    Coroutine,
    Generator,
    Mapping,
    Sequence,
)
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, Generic, TypedDict, TypeVar, Unpack, cast

from ice.agents import Probabilities
from ice.cognition._entry import Entries, Entry, EntryLike, as_entries, brief
from ice.cognition._memory import Memory
from ice.cognition._speech import bare, bare_so_far
from ice.errors import UsageError
from ice.recipe import recipe

T = TypeVar("T")
V = TypeVar("V", covariant=True)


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


class Stream(Generic[V]):
    """Iterate over it for the text as it comes, any number of times. Await it for the new step."""

    def __init__(
        self, take: Callable[[Callable[[str], None]], Coroutine[Any, Any, "CortexStep[V]"]]
    ) -> None:
        self._chunks: list[str] = []
        self._changed = asyncio.Event()
        self._task = asyncio.create_task(take(self._add))
        self._task.add_done_callback(lambda _: self._changed.set())

    def __await__(self) -> Generator[Any, None, "CortexStep[V]"]:
        return self._task.__await__()

    async def __aiter__(self) -> AsyncIterator[str]:
        read = 0
        while read < len(self._chunks) or not self._task.done():
            if read < len(self._chunks):
                yield self._chunks[read]
                read += 1
            else:
                self._changed.clear()
                await self._changed.wait()
        if not self._task.cancelled():
            self._task.result()

    async def next(self, step: CognitiveStep[T], **options: Unpack[StepOptions]) -> "CortexStep[T]":
        """Wait for the stream to end, then take another step."""
        return await (await self).next(step, **options)

    def cancel(self) -> None:
        """Stop the model. The chunks end, and there is no new step."""
        self._task.cancel()

    def _add(self, chunk: str) -> None:
        self._chunks.append(chunk)
        self._changed.set()


class CortexStep(Memory, Generic[V]):
    """The memory of the entity called `name`. Every operation returns a new step."""

    name: str
    value: V
    """What the latest cognitive step gave; None before the first."""
    probabilities: Probabilities | None
    """Of each choice, if the latest cognitive step chose."""
    model: str | None
    tags: Mapping[str, Any]

    def __init__(
        self: "CortexStep[None]",
        name: str,
        *,
        model: str | None = None,
        tags: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(name, str) or not name.strip():
            raise UsageError(f'A step needs a name, such as "Detective", not {brief(name)}.')
        fixed_tags = MappingProxyType(dict(tags or {}))
        super().__init__(name=name, value=None, probabilities=None, model=model, tags=fixed_tags)

    def __repr__(self) -> str:
        # This is what a trace holds of a step that is passed to a function, so it must stay small.
        return f"<CortexStep {self.name}: {len(self)} entries, value {brief(self.value)}>"

    async def next(self, step: CognitiveStep[T], **options: Unpack[StepOptions]) -> "CortexStep[T]":
        """Take a cognitive step. `options` hold for this step alone."""
        return await self._take(step, options, None)

    def stream(self, step: CognitiveStep[T], **options: Unpack[StepOptions]) -> Stream[T]:
        """Start a cognitive step. Iterate over the result for its text, or await the new step."""
        return Stream(lambda on_text: self._take(step, options, on_text))

    async def _take(
        self, step: CognitiveStep[T], options: StepOptions, on_text: Callable[[str], None] | None
    ) -> "CortexStep[T]":
        if not isinstance(step, CognitiveStep):
            raise UsageError(
                f"{brief(step)} is not a cognitive step. Call one to make it, as in"
                ' `step.next(external_dialog("Greets the guest"))`.'
            )
        thought = await step.think(Mind(self, options, on_text))
        odds = thought.probabilities
        if odds is not None and not isinstance(odds, Probabilities):
            odds = Probabilities(odds, method="forced")
        child: Any = self._child(
            entries=self.with_memory(thought.added).entries,
            value=thought.value,
            probabilities=odds,
        )
        return child  # type: ignore[no-any-return]


def _message(entry: Entry) -> dict[str, str]:
    # Providers limit or ignore a message's name, and take a function's result only after its call.
    if entry.role == "function":
        return {
            "role": "user",
            "content": f"{entry.name or 'A function'} returned: {entry.content}",
        }
    return {"role": entry.role, "content": f"{entry.name}: " * bool(entry.name) + entry.content}
