"""What a back end must provide."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias

from ice.errors import ModelError

Message: TypeAlias = Mapping[str, Any]
"""A turn of a conversation, in OpenAI's shape."""


@dataclass(frozen=True)
class Usage:
    """Who answered, and what it took."""

    model: str
    input_tokens: int
    output_tokens: int
    cost: float | None = None

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            other.model,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            None if self.cost is None or other.cost is None else self.cost + other.cost,
        )


NO_USAGE = Usage("", 0, 0, 0.0)


@dataclass(frozen=True)
class ToolCall:
    """A model's wish to call a tool. `arguments` is a dict, or the text as it came if not JSON."""

    id: str
    name: str
    arguments: Any
    state: str = field(default="", repr=False)
    """The reasoning that the provider wants back with the result, if any. It is opaque."""


class NoToolCallsError(ModelError):
    """A model that was offered tools has turned out to take none."""


@dataclass(frozen=True)
class Chat:
    """A conversation to reply to."""

    messages: Sequence[Message]
    max_tokens: int
    temperature: float
    seed: int
    schema: Mapping[str, Any] | None = None
    """The JSON schema that the reply should follow. The agent checks that it does."""
    tools: Sequence[Mapping[str, Any]] = ()
    on_text: Callable[[str], object] | None = None
    thinking: bool = False
    """Whether a model that can think may. Its thoughts do not count against `max_tokens`."""


@dataclass(frozen=True)
class Position:
    """The token that the model wrote, and the log-probabilities of the likeliest ones there."""

    token: bytes
    top: Mapping[bytes, float]

    @property
    def likeliest(self) -> list[tuple[str, float]]:
        pairs = ((token.decode(errors="replace"), math.exp(at)) for token, at in self.top.items())
        return [pair for pair in pairs if pair[1]]


@dataclass(frozen=True)
class Completion:
    """Text that continues a prompt. `truncated` means that the token limit ended it."""

    text: str
    truncated: bool
    usage: Usage
    tool_calls: Sequence[ToolCall] = ()
    thoughts: str | None = None
    """Any thinking that came apart from `text`. It is empty if the provider hides it."""
    positions: Sequence[Position] = ()


@dataclass(frozen=True)
class Scores:
    """A weight for each choice, in order, not yet normalised; None for one that was not seen."""

    weights: Sequence[float | None]
    method: str
    coverage: float | None
    usage: Usage


@dataclass(frozen=True)
class Prediction:
    """The likeliest next tokens, each with its probability."""

    tokens: Sequence[tuple[str, float]]
    method: str
    usage: Usage


@dataclass(frozen=True)
class Embeddings:
    """A vector for each text, of any length."""

    vectors: Sequence[Sequence[float]]
    usage: Usage


class Model(Protocol):
    """A model. Making one does no I/O, and it may be used from any event loop."""

    @property
    def concurrency(self) -> int:
        """How many requests it can usefully take at once."""

    @property
    def native_tools(self) -> bool:
        """Whether `chat` takes tools."""

    async def follows_instructions(self) -> bool:
        """Whether a step suits it better as chat turns than as examples to continue."""

    async def identity(self) -> str:
        """Name the endpoint and the model that will answer, without loading it."""

    async def complete(
        self, prompt: str, *, stop: Sequence[str], max_tokens: int, temperature: float, seed: int
    ) -> Completion:
        """Continue `prompt`. The text may run past `stop`; the agent cuts it."""

    async def score(self, prompt: str, choices: Sequence[str], *, seed: int) -> Scores:
        """Weigh each choice as the continuation of `prompt`."""

    async def choose(
        self, messages: Sequence[Message], choices: Sequence[str], *, seed: int
    ) -> Scores:
        """Weigh each choice as the reply to a conversation, which has said what they are."""

    async def chat(self, request: Chat) -> Completion:
        """Write the next turn, with any thinking apart from its text."""

    async def predict(self, prompt: str, *, seed: int) -> Prediction:
        """Find what is likely to come straight after `prompt`."""


class Embedder(Protocol):
    """An embedding model, on the same terms."""

    async def identity(self) -> str:
        """Name the endpoint and the model, without loading it."""

    async def embed(self, texts: Sequence[str]) -> Embeddings:
        """Embed each text."""
