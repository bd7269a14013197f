"""What all models behind a chat API share: continuing a text, and weighing choices."""

import abc
import asyncio
import dataclasses
import logging
import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ice._async import in_daemon_thread, loop_local
from ice._models._choices import Menu, needs_labels
from ice._models._endpoint import Endpoint, Stream
from ice._models._faults import RefusedError
from ice._models._prices import listed_cost, load_listed_prices, own_price
from ice._models._profiles import PROVIDERS, Profile, profile_for
from ice._models._protocol import (
    NO_USAGE,
    Chat,
    Completion,
    Message,
    Prediction,
    Scores,
    ToolCall,
    Usage,
)
from ice._models._schemas import as_object, unwrapped, with_schema
from ice._models._text import as_continuation, text_of, without_echo, without_thinking
from ice._models._top_logprobs import Position, from_answer, hides_a_choice
from ice._text import shorten
from ice.errors import ModelError
from ice.trace import add_fields

SAMPLES = 10

_CONTINUE = "The user sends the start of a text. Write only what comes next, repeating none of it."

logger = logging.getLogger("ice")


@dataclass(frozen=True)
class RawReply:
    """A reply as it came, thinking and all."""

    text: str
    truncated: bool
    usage: Usage
    tool_calls: Sequence[ToolCall] = ()
    positions: Sequence[Position] = ()
    thought: bool = False
    """Whether thinking came apart from `text`."""


class HostedModel(abc.ABC):
    native_tools = True

    def __init__(self, endpoint: Endpoint, name: str) -> None:
        self._endpoint = endpoint
        self._name = name
        self._kind = endpoint.provider
        self._profile = profile_for(self._kind, name)
        self._prices_loaded = False
        self._told_of_sampling = False

    @abc.abstractmethod
    async def _turn(self, request: Chat, stop: Sequence[str], logprobs: bool) -> RawReply:
        """Make one request, in the provider's own form."""

    @property
    def concurrency(self) -> int:
        return self._endpoint.concurrency

    async def identity(self) -> str:
        return f"{self._endpoint.url} {self._name}"

    async def follows_instructions(self) -> bool:
        return True

    async def choose(
        self, messages: Sequence[Message], choices: Sequence[str], *, seed: int
    ) -> Scores:
        transcript = "\n\n".join(map(text_of, messages))
        return await self.score(f"{transcript}\n\n", choices, seed=seed)

    async def chat(self, request: Chat) -> Completion:
        schema = request.schema and as_object(request.schema)
        messages = with_schema(request.messages, schema)
        turn = await self._ask(dataclasses.replace(request, messages=messages, schema=schema))
        text = unwrapped(without_thinking(turn.text).strip(), request.schema)
        return Completion(text, turn.truncated, turn.usage, turn.tool_calls)

    async def complete(
        self, prompt: str, *, stop: Sequence[str], max_tokens: int, temperature: float, seed: int
    ) -> Completion:
        # A chat model may first repeat the end of the prompt, or write a blank line. Stop text
        # that could occur there is left to be cut here.
        last_line = prompt.rstrip().rpartition("\n")[2]
        safe = [text for text in stop if text.strip() and text.strip() not in last_line][:4]
        request = Chat(_turns(_CONTINUE, prompt), max_tokens, temperature, seed)
        turn = await self._ask(request, stop=safe)
        text = as_continuation(prompt, without_thinking(turn.text), stop)
        return Completion(text, turn.truncated, turn.usage)

    async def score(self, prompt: str, choices: Sequence[str], *, seed: int) -> Scores:
        menu, usage = Menu(choices, labelled=needs_labels(choices)), NO_USAGE
        while "logprobs" not in self._profile.refused:
            request = Chat(_turns(f"{_CONTINUE} {menu.instruction}", prompt), menu.tokens, 1, seed)
            turn = await self._ask(request, logprobs=True)
            usage += turn.usage
            positions = from_answer(turn.positions, _answer(prompt, turn))
            weights = menu.weigh(positions)
            if not menu.labelled and hides_a_choice(positions, choices, weights):
                menu = Menu(choices, labelled=True)
            elif total := sum(weight or 0.0 for weight in weights):
                return Scores(weights, "top_logprobs", min(total, 1.0), usage)
            else:
                missing = "no choice among its likeliest tokens" if positions else None
                self._say_sampling(missing or "no log-probabilities")
                break

        menu = Menu(choices, labelled=menu.labelled and "logprobs" not in self._profile.refused)
        turns = await self._sample(f"{_CONTINUE} {menu.instruction}", prompt, menu.tokens, seed)
        counts = Counter(menu.match(_answer(prompt, turn)) for turn in turns)
        if counts[None] == SAMPLES:
            add_fields(replies=[turn.text for turn in turns])
        return Scores(
            [counts[index] / SAMPLES or None for index in range(len(choices))],
            "sampled",
            1 - counts[None] / SAMPLES,
            sum((turn.usage for turn in turns), usage),
        )

    async def predict(self, prompt: str, *, seed: int) -> Prediction:
        usage = NO_USAGE
        if "logprobs" not in self._profile.refused:
            turn = await self._ask(Chat(_turns(_CONTINUE, prompt), 16, 1, seed), logprobs=True)
            usage = turn.usage
            if positions := from_answer(turn.positions, _answer(prompt, turn)):
                top = positions[0].top.items()
                tokens = [(token.decode(errors="replace"), math.exp(at)) for token, at in top]
                return Prediction([pair for pair in tokens if pair[1]], "top_logprobs", usage)
            self._say_sampling("no log-probabilities")
        turns = await self._sample(_CONTINUE, prompt, 16, seed)
        words = [word for turn in turns for word in _answer(prompt, turn).split()[:1]]
        usage = sum((turn.usage for turn in turns), usage)
        return Prediction([(w, n / SAMPLES) for w, n in Counter(words).items()], "sampled", usage)

    async def _sample(
        self, instruction: str, prompt: str, tokens: int, seed: int
    ) -> list[RawReply]:
        requests = [Chat(_turns(instruction, prompt), tokens, 1, seed + n) for n in range(SAMPLES)]
        # One goes first, so that a refusal is met once and not ten times.
        first = await self._ask(requests[0])
        rest = [asyncio.ensure_future(self._ask(request)) for request in requests[1:]]
        try:
            return [first, *await asyncio.gather(*rest)]
        finally:
            for task in rest:
                task.cancel()

    def _say_sampling(self, lack: str) -> None:
        add_fields(sampled_because=f"The model sent {lack}.")
        if not self._told_of_sampling:
            self._told_of_sampling = True
            logger.warning("%s sent %s, so %d replies are sampled.", self._name, lack, SAMPLES)

    async def _ask(
        self, request: Chat, *, stop: Sequence[str] = (), logprobs: bool = False
    ) -> RawReply:
        """Get a reply, with room for thinking if it turns out that the model cannot do without."""
        had_room = self._profile.thinks
        turn = await self._turn(request, stop, logprobs)
        answer = without_thinking(turn.text)
        thought = turn.thought or answer != turn.text
        if not thought or turn.tool_calls or (answer.strip() and (had_room or not turn.truncated)):
            return turn
        self._profile.thinks = True
        if answer.strip() and request.on_text:
            return turn  # What has been shown cannot be taken back.
        if had_room:
            raise ModelError(
                f"{self._name} thought, and gave no answer. Raise max_tokens, or choose a model"
                " whose thinking can be switched off."
            )
        again = await self._ask(request, stop=stop, logprobs=logprobs)
        return dataclasses.replace(again, usage=turn.usage + again.usage)

    async def _post(
        self, path: str, body: Mapping[str, Any], stream: Callable[[], Stream] | None = None
    ) -> dict[str, Any]:
        """Send `body`, dropping or lowering whatever the server refuses, and remembering that."""
        own_price(self._endpoint.provider, self._name)  # A wrong table is refused before spending.
        profile: Profile = self._profile
        sent: dict[str, Any] = {}

        def fitted() -> dict[str, Any]:
            nonlocal sent
            return (sent := profile.fit({"model": self._name, **body}))

        while True:
            try:
                return await self._endpoint.send(path, fitted, model=self._name, stream=stream)
            except RefusedError as refusal:
                tried = sent
                if not profile.learn(tried, refusal.parameter, refusal.said) or fitted() == tried:
                    raise
                add_fields(refused=shorten(refusal.said, 200))

    async def _usage(
        self, model: object, tokens: dict[str, int] | None, billed: object = None
    ) -> Usage:
        provider, answered = self._endpoint.provider, str(model or self._name)
        cost = await self._cost(answered, tokens, billed)
        counts = (tokens["input_tokens"], tokens["output_tokens"]) if tokens else (0, 0)
        return Usage(f"{provider}:{answered}", *counts, cost)

    async def _cost(
        self, model: str, tokens: dict[str, int] | None, billed: object
    ) -> float | None:
        provider = self._endpoint.provider
        if tokens and (price := own_price(provider, self._name)):
            return (tokens["input_tokens"] * price[0] + tokens["output_tokens"] * price[1]) / 1e6
        if isinstance(billed, (int, float)):
            return float(billed)
        if PROVIDERS[self._kind].self_hosted:
            relayed = self._name.endswith("cloud")  # Ollama passes these on to its paid service.
            return 0.0 if self._endpoint.on_this_machine and not relayed else None
        if tokens is None:
            return None
        if not self._prices_loaded:
            async with loop_local(load_listed_prices, asyncio.Lock):
                if not self._prices_loaded:
                    await in_daemon_thread(load_listed_prices)
                self._prices_loaded = True
        return listed_cost(provider, model, tokens)

    def _malformed(self, what: str) -> ModelError:
        setting = PROVIDERS[self._endpoint.provider].url_setting
        return ModelError(f"{self._endpoint.url} sent no {what}. Check {setting}.")

    def _declined(self, reason: object) -> ModelError:
        return ModelError(f"{self._name} declined to answer: {shorten(str(reason), 200)}")


def _turns(instruction: str, prompt: str) -> list[dict[str, str]]:
    # Spaces at the join mean nothing, as on the embedded model.
    user = str(prompt).rstrip(" ")
    return [{"role": "system", "content": instruction}, {"role": "user", "content": user}]


def _answer(prompt: str, turn: RawReply) -> str:
    return without_echo(prompt, without_thinking(turn.text))
