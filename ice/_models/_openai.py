"""OpenAI's chat completions, and the servers that speak the same protocol."""

import asyncio
import functools
import math
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import msgspec

from ice._async import loop_local, turn
from ice._models._completions import Body, Choice, Chunks, SentMessage, arguments_of
from ice._models._endpoint import Endpoint
from ice._models._exact import ExactScores, Token, score_exactly
from ice._models._faults import RefusedError
from ice._models._hosted import HostedModel
from ice._models._ollama import WINDOWS, from_ollama, to_ollama
from ice._models._prices import count, estimate
from ice._models._protocol import (
    NO_USAGE,
    Chat,
    Completion,
    Embeddings,
    Message,
    Prediction,
    Scores,
    ToolCall,
    Usage,
)
from ice._models._providers import PROVIDERS
from ice._models._remote_tokens import ServerTokens, server_tokens
from ice._models._schemas import closed, inlined, is_strict
from ice._models._servers import Server, identify
from ice._models._text import (
    as_alternating_turns,
    as_plain_turns,
    text_of,
    well_formed,
    without_thinking,
)
from ice._text import shorten
from ice.errors import ModelError
from ice.trace import notice

R = TypeVar("R")

_TEXTS_AT_ONCE = 128
_TOKENS_AT_ONCE = 300_000
_SECONDS_BETWEEN_LOOKS = 5
"""How long a self-hosted server is taken to hold the same weights."""
_LEAST_WINDOW = 128


class OpenAIModel(HostedModel):
    def __init__(self, endpoint: Endpoint, name: str) -> None:
        super().__init__(endpoint, name)
        self._server = Server(self._kind, "")
        unknown = PROVIDERS[self._kind].self_hosted or (
            self._kind == "openai" and not endpoint.is_default
        )
        self._next_look = 0.0 if unknown else math.inf

    async def complete(
        self, prompt: str, *, stop: Sequence[str], max_tokens: int, temperature: float, seed: int
    ) -> Completion:
        options: dict[str, Any] = {"max_tokens": max_tokens, "temperature": temperature}
        if found := await self._continue(prompt, stop=list(stop), seed=seed, **options):
            choice, usage = found
            text = without_thinking(well_formed(choice.text or ""))
            if text or not choice.text:  # Chat is where thinking can be switched off.
                return Completion(text, choice.truncated, usage)
        return await super().complete(prompt, stop=stop, seed=seed, **options)

    async def score(self, prompt: str, choices: Sequence[str], *, seed: int) -> Scores:
        async def work(server: ServerTokens) -> ExactScores:
            tokens = await server.prompt(prompt.rstrip(" "))
            return await score_exactly(server, tokens, prompt, choices)

        return await self._scores(work) or await super().score(prompt, choices, seed=seed)

    async def choose(
        self, messages: Sequence[Message], choices: Sequence[str], *, seed: int
    ) -> Scores:
        async def work(server: ServerTokens) -> ExactScores:
            tokens = await server.render(as_plain_turns(messages))
            return await score_exactly(server, tokens, "", choices)

        return await self._scores(work) or await super().choose(messages, choices, seed=seed)

    async def predict(self, prompt: str, *, seed: int) -> Prediction:
        async def work(server: ServerTokens) -> tuple[int, Mapping[int, Token]]:
            tokens = await server.prompt(prompt)
            return len(tokens), await server.next_tokens(tokens, ())

        if found := await self._exactly(work):
            pairs = [(token.text, math.exp(token.logprob)) for token in found[1].values()]
            usage = await self._usage(None, {"input_tokens": found[0], "output_tokens": 1})
            return Prediction(pairs, "exact", usage)
        if self._server.ollama_routes and self.profile.top_logprobs:
            raw = await self._continue(prompt, max_tokens=1, seed=seed, logprobs=True)
            if raw and raw[0].positions:
                return Prediction(raw[0].positions[0].likeliest, "top_logprobs", raw[1])
        return await super().predict(prompt, seed=seed)

    async def _continue(self, prompt: str, **options: Any) -> tuple[Choice, Usage] | None:
        """Continue raw text, or return None if the server only chats."""
        await self._identify()
        if not self.profile.continues or (
            self._kind == "ollama" and not self._server.ollama_routes
        ):
            return None
        # A token starts with its space, so after a last one a model writes only digits or signs.
        text = str(prompt) if " " in options.get("stop", ()) else prompt.rstrip(" ")
        body = {"prompt": text, **options}
        try:
            if self._server.ollama_routes:
                reply, choice = await self._post_to_ollama("generate", body)
            else:
                reply, choice = self._read(await self._post("/completions", body))
        except RefusedError as refusal:
            if refusal.status not in (404, 405, 501) or refusal.unknown_model:
                raise
            self.profile.continues = False
            return None
        if choice.text is None:
            raise self._malformed("completion")
        return choice, await self._usage(reply.model, reply.usage, prompt, choice.text)

    async def _scores(
        self, work: Callable[[ServerTokens], Awaitable[ExactScores]]
    ) -> Scores | None:
        if (exact := await self._exactly(work)) is None:
            return None
        tokens = {"input_tokens": exact.prompt_tokens, "output_tokens": exact.choice_tokens}
        return Scores(exact.weights, "exact", exact.coverage, await self._usage(None, tokens))

    async def embed(self, texts: Sequence[str]) -> Embeddings:
        vectors, usage = [], NO_USAGE
        for batch in _batches(texts):
            reply = await self._post("/embeddings", {"input": batch, "encoding_format": "float"})
            try:
                items = sorted(reply["data"], key=lambda item: item.get("index", 0))
                vectors += [list(map(float, item["embedding"])) for item in items]
            except (KeyError, TypeError, ValueError, AttributeError):
                raise self._malformed("embeddings") from None
            usage += await self._usage(reply.get("model"), reply.get("usage"), batch)
        if len(vectors) != len(texts) or len(set(map(len, vectors))) > 1:
            raise self._malformed("embedding for some of the texts")
        return Embeddings(vectors, usage)

    async def _exactly(self, work: Callable[[ServerTokens], Awaitable[R]]) -> R | None:
        """Run `work` on the server's tokens, or return None if it does not give them."""
        await self._identify()
        if (kind := self.profile.exact) is None:
            return None
        try:
            return await work(server_tokens(self._endpoint, kind, self._name))
        except RefusedError as refusal:
            if refusal.too_long or refusal.unknown_model:
                raise
            why = shorten(refusal.said, 200)
        except (LookupError, TypeError, AttributeError, ValueError):
            why = "The server left out the log-probabilities."
        if self.profile.exact:
            notice(f"{self._name} cannot be scored exactly here: {why}", warning=True)
        self.profile.exact = None
        return None

    async def _identify(self) -> str:
        async with turn(loop_local((self, "identify"), asyncio.Lock)):
            if time.monotonic() >= self._next_look:
                self._server = await identify(self._endpoint, self._name) or self._server
                self._kind = self._server.kind
                swappable = PROVIDERS[self._kind].self_hosted
                self._next_look = (
                    time.monotonic() + _SECONDS_BETWEEN_LOOKS if swappable else math.inf
                )
        return self._server.weights

    async def _turn(self, request: Chat, stop: Sequence[str], logprobs: bool) -> Completion:
        body = self._body(request, stop, logprobs)
        if self._server.ollama_routes:
            reply, choice = await self._post_to_ollama(
                "chat", body, request.on_text, request.thinking
            )
        else:
            # With no reasoning parser, vLLM may start inside thoughts that nothing has opened.
            hold = request.thinking and self._kind == "vllm"
            stream = (
                functools.partial(Chunks, request.on_text, hold=hold) if request.on_text else None
            )
            sent = await self._post("/chat/completions", body, stream, thinking=request.thinking)
            reply, choice = self._read(sent)
            self._check_whole_prompt_read(body["messages"], reply)
        message, ending = choice.message, choice.finish_reason
        if ending == "content_filter":
            raise self._declined("its content filter stopped it.")
        if message and message.refusal and not message.text:
            raise self._declined(message.refusal)
        if message is None or not (
            message.text or message.tool_calls or ending not in (None, "tool_calls")
        ):
            raise self._malformed("completion")
        hidden = count(reply.usage, "completion_tokens_details", "reasoning_tokens")
        calls = self._calls(message)
        written = f"{message.thoughts}{message.text}{calls or ''}"
        return Completion(
            well_formed(message.text),
            choice.truncated,
            await self._usage(reply.model, reply.usage, body, written),
            calls,
            message.thoughts if message.thoughts.strip() or hidden else None,
            choice.positions,
        )

    def _body(self, request: Chat, stop: Sequence[str], logprobs: bool) -> dict[str, Any]:
        body: dict[str, Any] = {
            "messages": as_alternating_turns(list(map(self._with_state, request.messages))),
            "max_tokens": request.max_tokens,
            "seed": request.seed,
            **({"logprobs": True} if logprobs else {"temperature": request.temperature}),
        }
        if stop:
            body["stop"] = stop
        if request.tools:
            tools = request.tools
            if self._kind == "ollama":  # It drops a reference, and with it the parameter's type.
                tools = [{**t, "parameters": inlined(t.get("parameters") or {})} for t in tools]
            body["tools"] = [{"type": "function", "function": tool} for tool in tools]
        elif request.schema:  # With both, some servers' grammar would forbid the tool calls.
            schema = closed(request.schema)
            wanted = {"name": "reply", "schema": schema, "strict": is_strict(schema)}
            body["response_format"] = {"type": "json_schema", "json_schema": wanted}
        if request.on_text:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        return body

    async def _post_to_ollama(
        self,
        route: str,
        body: dict[str, Any],
        on_text: Callable[[str], object] | None = None,
        thinking: bool = False,
    ) -> tuple[Body, Choice]:
        """Ask with a wider window for as long as the prompt and its reply do not fit."""
        path, first = f"{self._endpoint.root}/api/{route}", self.profile.context_tokens
        stream = functools.partial(Chunks, on_text, from_ollama) if on_text else None
        windows = [first, *(size for size in WINDOWS if size > max(first, estimate(body) // 2))]
        for window in windows:
            translate = functools.partial(to_ollama, window=window)
            try:
                sent = await self._post(path, body, stream, thinking=thinking, translate=translate)
            except RefusedError as refusal:
                if window == windows[-1] or not refusal.too_long:
                    raise
                continue
            reply, choice = self._read(sent if "choices" in sent else from_ollama(sent))
            room = self.profile.fit(body, thinking=thinking).get("max_tokens", 0)
            cramped = choice.truncated and 0 < count(reply.usage, "completion_tokens") < room
            if not cramped or (stream and choice.message and choice.message.text):
                break
        self.profile.context_tokens = max(self.profile.context_tokens, window)
        return reply, choice

    def _check_whole_prompt_read(self, messages: Sequence[Message], reply: Body) -> None:
        """Behind a proxy that hides Ollama's own routes, only the count of tokens shows a cut."""
        read = count(reply.usage, "prompt_tokens")
        if self._kind == "ollama" and read > _LEAST_WINDOW:
            words = sum(len(text_of(each).split()) for each in messages)
            if read < max(words, estimate(messages) // 3):
                raise ModelError(
                    f"Ollama read only {read:,} tokens of a prompt of {words:,} words, which is"
                    f" past the context window of {self._name}. Shorten it, or start Ollama with a"
                    " larger OLLAMA_CONTEXT_LENGTH."
                )

    def _calls(self, message: SentMessage) -> list[ToolCall]:
        reasoning = {
            name: getattr(message, name) for name in ("reasoning_content", "reasoning_details")
        }
        calls: list[ToolCall] = []
        for number, call in enumerate(message.tool_calls or ()):
            if not call.function.name:
                raise self._malformed("name for a tool that it called")
            unique = call.id and all(call.id != other.id for other in calls)
            state = self._state(extra_content=call.extra_content, **({} if calls else reasoning))
            id = str(call.id) if unique else f"call_{number}"
            calls.append(ToolCall(id, call.function.name, arguments_of(call), state))
        return calls

    def _with_state(self, message: Message) -> Message:
        """Put each call's state back where the server sent it."""
        restored, calls = dict(message), []
        for call in message.get("tool_calls") or ():
            state = self._unpacked(call)
            calls.append({name: part for name, part in call.items() if name != "state"})
            for name in state.keys() - {"model"}:
                (calls[-1] if name == "extra_content" else restored)[name] = state[name]
        return restored | {"tool_calls": calls} if calls else message

    def _read(self, sent: Mapping[str, Any]) -> tuple[Body, Choice]:
        try:
            reply = msgspec.convert(sent, Body)
        except msgspec.ValidationError as error:
            raise self._malformed(f"well-formed completion ({error})") from None
        if not reply.choices:
            raise self._malformed("completion")
        return reply, reply.choices[0]


def _batches(texts: Sequence[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    room = _TOKENS_AT_ONCE
    for text in map(str, texts):
        size = len(text.encode())  # A token is at least a byte.
        if batch and (size > room or len(batch) == _TEXTS_AT_ONCE):
            yield batch
            batch, room = [], _TOKENS_AT_ONCE
        batch.append(text)
        room -= size
    if batch:
        yield batch
