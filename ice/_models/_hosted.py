"""What all models behind a chat API share: fitting a request to one, and counting what it took."""

import abc
import dataclasses
import functools
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ice._models._choices import Menu
from ice._models._endpoint import Endpoint, Stream
from ice._models._faults import RefusedError
from ice._models._prices import estimate, known_cost, listed_cost, own_price, tokens_of
from ice._models._profiles import Parameters, Profile, new_profile, own_facts
from ice._models._protocol import (
    Chat,
    Completion,
    Message,
    NoToolCallsError,
    Prediction,
    Scores,
    Usage,
)
from ice._models._providers import PROVIDERS
from ice._models._refusals import learn
from ice._models._schemas import as_object, unwrapped, with_schema
from ice._models._text import as_continuation, thoughts_of, without_echo, without_thinking
from ice._models._top_logprobs import from_answer
from ice._models._weighing import first_tokens, weigh_choices
from ice._text import shorten
from ice.errors import ModelError
from ice.trace import add_fields

_CONTINUE = "The user sends the start of a text. Write only what comes next, repeating none of it."


class HostedModel(abc.ABC):
    def __init__(self, endpoint: Endpoint, name: str) -> None:
        self._endpoint = endpoint
        self._name = name
        self._full_name = f"{endpoint.provider}:{name}"
        self._kind = endpoint.provider
        """The software that answers, which may turn out not to be the provider's."""
        self._profiles: dict[tuple[str, str], Profile] = {}

    @abc.abstractmethod
    async def _turn(self, request: Chat, stop: Sequence[str], logprobs: bool) -> Completion:
        """Make one request, in the provider's own form. The text may start with thinking."""

    async def _identify(self) -> str:
        """Find out what is behind the address. Return whatever tells its weights from others."""
        return ""

    @property
    def profile(self) -> Profile:
        own = own_facts(self._full_name)
        if (key := (self._kind, json.dumps(own))) not in self._profiles:
            self._profiles[key] = new_profile(f"{self._kind}:{self._name}", own)
        return self._profiles[key]

    @property
    def concurrency(self) -> int:
        return self._endpoint.concurrency

    @property
    def native_tools(self) -> bool:
        # Not what refusals have taught: a replay must take the same path in any process.
        return new_profile(self._full_name, own_facts(self._full_name)).tools

    async def identity(self) -> str:
        own = own_facts(self._full_name) or ""
        return f"{self._endpoint.url} {self._name} {await self._identify()} {own}".strip()

    async def follows_instructions(self) -> bool:
        return self.profile.follows_instructions

    async def chat(self, request: Chat) -> Completion:
        schema = request.schema and as_object(request.schema)
        messages = with_schema(request.messages, schema)
        turn = await self._ask(dataclasses.replace(request, messages=messages, schema=schema))
        text = unwrapped(without_thinking(turn.text).strip(), request.schema)
        thoughts = (turn.thoughts or thoughts_of(turn.text)).strip()
        return dataclasses.replace(turn, text=text, thoughts=thoughts)

    async def complete(
        self, prompt: str, *, stop: Sequence[str], max_tokens: int, temperature: float, seed: int
    ) -> Completion:
        # A chat model may first repeat the end of the prompt, or write a blank line. Stop text
        # that could occur there is left to be cut here.
        last_line = prompt.rstrip().rpartition("\n")[2]
        safe = [text for text in stop if text.strip() and text.strip() not in last_line][:4]
        request = Chat(_to_continue(prompt), max_tokens, temperature, seed)
        turn = await self._ask(request, stop=safe)
        text = as_continuation(prompt, without_thinking(turn.text), stop)
        return Completion(text, turn.truncated, turn.usage)

    async def score(self, prompt: str, choices: Sequence[str], *, seed: int) -> Scores:
        ask = functools.partial(self._said, prompt)
        turns = functools.partial(_to_continue, prompt)
        return await weigh_choices(ask, self.profile, turns, choices, seed)

    async def choose(
        self, messages: Sequence[Message], choices: Sequence[str], *, seed: int
    ) -> Scores:
        def turns(menu: Menu) -> list[Message]:
            labels = {"role": "user", "content": f"Now reply. {menu.instruction}"}
            return [*messages, labels] if menu.labelled else list(messages)

        ask = functools.partial(self._said, "Answer:")  # It may copy that label from examples.
        return await weigh_choices(ask, self.profile, turns, choices, seed)

    async def predict(self, prompt: str, *, seed: int) -> Prediction:
        ask = functools.partial(self._said, prompt)
        return await first_tokens(ask, self.profile, _to_continue(prompt), seed)

    async def _said(self, prompt: str, request: Chat, logprobs: bool) -> Completion:
        turn = await self._ask(request, logprobs=logprobs)
        answer = without_echo(prompt, without_thinking(turn.text))
        return dataclasses.replace(turn, text=answer, positions=from_answer(turn.positions, answer))

    async def _ask(
        self, request: Chat, *, stop: Sequence[str] = (), logprobs: bool = False
    ) -> Completion:
        """Get a reply, with room for thinking if it turns out that the model cannot do without."""
        await self._identify()
        had_room = self.profile.thinks(request.thinking)
        turn = await self._turn(request, stop, logprobs)
        answer = without_thinking(turn.text)
        thought = turn.thoughts is not None or answer != turn.text
        if not thought or turn.tool_calls or (answer.strip() and (had_room or not turn.truncated)):
            return turn
        if had_room:
            raise ModelError(
                f"{self._name} thought, and gave no answer. Raise max_tokens, or do without"
                " thinking: leave out --thinking, or choose a model that can switch it off."
            )
        self.profile.always_thinks = True
        if answer.strip() and request.on_text:
            return turn  # What has been shown cannot be taken back.
        again = await self._ask(request, stop=stop, logprobs=logprobs)
        return dataclasses.replace(again, usage=turn.usage + again.usage)

    async def _post(
        self,
        path: str,
        body: Mapping[str, Any],
        stream: Callable[[], Stream] | None = None,
        *,
        thinking: bool = False,
        translate: Callable[[Parameters], Parameters] = dict,
    ) -> dict[str, Any]:
        """Send `body`, dropping or lowering whatever the server refuses, and remembering that."""
        own_price(self._full_name)  # A wrong table is refused before anything is spent.
        profile = self.profile
        fitted = functools.partial(profile.fit, {"model": self._name, **body}, thinking=thinking)
        sent: list[Parameters] = []

        def next_body() -> Parameters:
            sent.append(fitted())
            return translate(sent[-1])

        while profile.tools or "tools" not in body:
            try:
                return await self._endpoint.send(path, next_body, model=self._name, stream=stream)
            except RefusedError as refusal:
                if fitted() == sent[-1]:  # Or another request has been refused, and taught us.
                    learn(profile, sent[-1], refusal, thinking=thinking)
                if fitted() in sent and (profile.tools or "tools" not in body):
                    raise
                add_fields(refused=shorten(refusal.said, 200))
        raise NoToolCallsError(
            f"{self._full_name} takes no tool calls here. Use ice.tools, which then picks each tool"
            ' by classify. With {"tools": false} in ICE_PROFILES, it does not try them first.'
        )

    async def _usage(
        self, model: str | None, report: object, asked: object = "", written: object = ""
    ) -> Usage:
        """Read a server's report. If it has no counts, estimate them, so that a budget holds."""
        provider, answered = self._endpoint.provider, model or self._name
        if not (tokens := tokens_of(report))["input_tokens"]:
            add_fields(tokens_estimated=True)
            output = tokens["output_tokens"] or (estimate(written) if written else 0)
            tokens = {"input_tokens": estimate(asked), "output_tokens": output}
        cost = known_cost(self._full_name, tokens, report)
        if cost is None and not PROVIDERS[self._kind].self_hosted:
            cost = await listed_cost(provider, answered, tokens)
        # Ollama passes its "cloud" models on to its paid service.
        elif cost is None and self._endpoint.on_this_machine and not self._name.endswith("cloud"):
            cost = 0.0
        counts = tokens["input_tokens"], tokens["output_tokens"]
        return Usage(f"{provider}:{answered}", *counts, cost)

    def _malformed(self, what: str) -> ModelError:
        setting = PROVIDERS[self._endpoint.provider].url_setting
        return ModelError(f"{self._endpoint.url} sent no {what}. Check {setting}.")

    def _declined(self, reason: str) -> ModelError:
        return ModelError(f"{self._name} declined to answer: {shorten(reason, 200)}")

    def _state(self, **parts: Any) -> str:
        """Pack what the provider wants back with a tool's result."""
        parts = {name: part for name, part in parts.items() if part}
        return json.dumps({"model": self._full_name, **parts}) if parts else ""

    def _unpacked(self, call: Mapping[str, Any]) -> dict[str, Any]:
        """Undo `_state`. One model's state means nothing to another."""
        state = json.loads(call.get("state") or "{}")
        return state if state.get("model") == self._full_name else {}


def _to_continue(prompt: str, menu: Menu | None = None) -> list[Message]:
    instruction = f"{_CONTINUE} {menu.instruction}" if menu else _CONTINUE
    user = str(prompt).rstrip(" ")  # Spaces at the join mean nothing, as on the embedded model.
    return [{"role": "system", "content": instruction}, {"role": "user", "content": user}]
