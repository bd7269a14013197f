"""OpenAI's chat completions, and the servers that speak the same protocol."""

import asyncio
import contextlib
import functools
import json
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from ice._async import loop_local
from ice._models._endpoint import Endpoint
from ice._models._exact import TokenModel, score_exactly
from ice._models._faults import RefusedError, UnreachableError, is_unknown_model
from ice._models._hosted import HostedModel, RawReply
from ice._models._profiles import is_too_long, profile_for
from ice._models._protocol import (
    NO_USAGE,
    Chat,
    Completion,
    Embeddings,
    Prediction,
    Scores,
    ToolCall,
    Usage,
)
from ice._models._remote_tokens import UnscorableError, with_remote_tokens
from ice._models._text import AnswerStream, text_of, without_thinking
from ice._models._top_logprobs import Position
from ice._text import shorten
from ice.errors import ModelError
from ice.trace import notice

R = TypeVar("R")

_TEXTS_AT_ONCE = 128


class OpenAIModel(HostedModel):
    def __init__(self, endpoint: Endpoint, name: str) -> None:
        super().__init__(endpoint, name)
        self._identified = endpoint.provider != "openai" or endpoint.is_default

    async def complete(
        self, prompt: str, *, stop: Sequence[str], max_tokens: int, temperature: float, seed: int
    ) -> Completion:
        await self._identify()
        options: dict[str, Any] = {"max_tokens": max_tokens, "temperature": temperature}
        if self._profile.continues:
            body = {"prompt": str(prompt), "stop": list(stop), "seed": seed, **options}
            try:
                reply = await self._post("/completions", body)
            except RefusedError as refusal:
                if refusal.status not in (404, 405, 501) or is_unknown_model(refusal.said):
                    raise
                self._profile.continues = False
            else:
                choice = self._choice(reply)
                text = without_thinking(str(choice.get("text") or ""))
                if text or not choice.get("text"):  # Chat is where thinking can be switched off.
                    cut = choice.get("finish_reason") == "length"
                    return Completion(text, cut, await self._spent(reply))
        return await super().complete(prompt, stop=stop, seed=seed, **options)

    async def score(self, prompt: str, choices: Sequence[str], *, seed: int) -> Scores:
        exact = await self._exactly(lambda model: score_exactly(model, prompt, choices))
        if exact is None:
            return await super().score(prompt, choices, seed=seed)
        tokens = {"input_tokens": exact.prompt_tokens, "output_tokens": exact.choice_tokens}
        return Scores(exact.weights, "exact", exact.coverage, await self._usage(None, tokens))

    async def predict(self, prompt: str, *, seed: int) -> Prediction:
        found = await self._exactly(
            lambda model: (context := model.tokenize(prompt), model.next_tokens(context, None))
        )
        if found is None:
            return await super().predict(prompt, seed=seed)
        usage = await self._usage(None, {"input_tokens": len(found[0]), "output_tokens": 1})
        return Prediction(
            [(t.text, math.exp(t.logprob)) for t in found[1].values()], "exact", usage
        )

    async def embed(self, texts: Sequence[str]) -> Embeddings:
        vectors, usage = [], NO_USAGE
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            batch = list(map(str, texts[start : start + _TEXTS_AT_ONCE]))
            reply = await self._post("/embeddings", {"input": batch, "encoding_format": "float"})
            try:
                items = sorted(reply["data"], key=lambda item: item.get("index", 0))
                vectors += [list(map(float, item["embedding"])) for item in items]
            except (KeyError, TypeError, ValueError, AttributeError):
                raise self._malformed("embeddings") from None
            usage += await self._spent(reply)
        if len(vectors) != len(texts):
            raise self._malformed("embedding for some of the texts")
        return Embeddings(vectors, usage)

    async def _exactly(self, work: Callable[[TokenModel], R]) -> R | None:
        """Run `work` on the server's tokens, or return None if it does not give them."""
        await self._identify()
        if (kind := self._profile.exact) is None:
            return None
        try:
            return await with_remote_tokens(self._endpoint, kind, self._name, work)
        except (RefusedError, UnscorableError) as error:
            said = error.said if isinstance(error, RefusedError) else str(error)
            if is_too_long(said) or is_unknown_model(said):
                raise
            if self._profile.exact:
                why = shorten(said, 200)
                notice(f"{self._name} cannot be scored exactly here: {why}", warning=True)
            self._profile.exact = None
            return None

    async def _identify(self) -> None:
        """Find out, once, whether llama.cpp or vLLM is behind an address: they can do more."""
        if self._identified:
            return
        async with loop_local((self, "identify"), asyncio.Lock):
            if self._identified:
                return
            try:
                listed = await self._endpoint.send("/models", None, model=self._name, retries=3)
            except UnreachableError:
                raise
            except ModelError:
                listed = {}  # Not every server has the route. The real request will tell.
            with contextlib.suppress(LookupError, TypeError):
                if (owner := listed["data"][0]["owned_by"]) in ("llamacpp", "vllm"):
                    self._kind, self._profile = owner, profile_for(owner, self._name)
            self._identified = True

    async def _turn(self, request: Chat, stop: Sequence[str], logprobs: bool) -> RawReply:
        await self._identify()
        body: dict[str, Any] = {
            "messages": request.messages,
            "max_tokens": request.max_tokens,
            "seed": request.seed,
            **({"logprobs": True} if logprobs else {"temperature": request.temperature}),
        }
        if stop:
            body["stop"] = stop
        if request.tools:
            body["tools"] = [{"type": "function", "function": tool} for tool in request.tools]
        elif request.schema:  # With both, some servers' grammar would forbid the tool calls.
            wanted = {"name": "reply", "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": wanted}
        stream = None
        if request.on_text:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
            stream = functools.partial(_Chunks, request)
        reply = await self._post("/chat/completions", body, stream)
        choice = self._choice(reply)
        try:
            message = choice["message"]
            calls = [_tool_call(n, call) for n, call in enumerate(message.get("tool_calls") or ())]
            positions = list(map(_position, (choice.get("logprobs") or {}).get("content") or ()))
            text = text_of(message)
        except (KeyError, TypeError, ValueError, AttributeError):
            raise self._malformed("well-formed completion") from None
        ending = choice.get("finish_reason")
        if not text and (reason := message.get("refusal") or ending == "content_filter"):
            raise self._declined("its content filter stopped it." if reason is True else reason)
        details = (reply.get("usage") or {}).get("completion_tokens_details") or {}
        thought = message.get("reasoning_content") or message.get("reasoning")
        thought = bool(thought or details.get("reasoning_tokens"))
        return RawReply(
            text, ending == "length", await self._spent(reply), calls, positions, thought
        )

    def _choice(self, reply: Mapping[str, Any]) -> dict[str, Any]:
        choices = reply.get("choices")
        if not (isinstance(choices, list) and choices and isinstance(choices[0], dict)):
            raise self._malformed("completion")
        return choices[0]

    async def _spent(self, reply: Mapping[str, Any]) -> Usage:
        usage = reply.get("usage") or {}
        tokens = {
            "input_tokens": usage.get("prompt_tokens") or 0,
            "output_tokens": usage.get("completion_tokens") or 0,
            "cache_read_tokens": (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
            or 0,
        }
        return await self._usage(reply.get("model"), tokens if usage else None, usage.get("cost"))


class _Chunks:
    def __init__(self, request: Chat) -> None:
        self._answer = AnswerStream(request.on_text)
        self._reply: dict[str, Any] = {}
        self._message: dict[str, Any] = {}
        self._calls: dict[int, dict[str, Any]] = {}
        self._ending: str | None = None

    @property
    def shown(self) -> bool:
        return self._answer.sent > 0

    def add(self, event: dict[str, Any]) -> None:
        self._reply |= {name: event[name] for name in ("model", "usage") if event.get(name)}
        for choice in event.get("choices") or ():
            self._ending = choice.get("finish_reason") or self._ending
            delta = choice.get("delta") or {}
            self._answer.add(delta.get("content") or "")
            for name in ("refusal", "reasoning", "reasoning_content"):
                self._message[name] = self._message.get(name, "") + (delta.get(name) or "")
            for part in delta.get("tool_calls") or ():
                blank = {"id": part.get("id"), "function": {"name": "", "arguments": ""}}
                function = self._calls.setdefault(part.get("index", 0), blank)["function"]
                for name in function:
                    function[name] += (part.get("function") or {}).get(name) or ""

    def whole(self) -> dict[str, Any] | None:
        if self._ending is None:
            return None
        self._answer.finish()
        said = {"content": self._answer.raw, "tool_calls": list(self._calls.values())}
        choice = {"message": self._message | said, "finish_reason": self._ending}
        return {**self._reply, "choices": [choice]}


def _tool_call(number: int, call: Mapping[str, Any]) -> ToolCall:
    arguments: Any = call["function"].get("arguments") or {}
    with contextlib.suppress(ValueError, TypeError):
        arguments = json.loads(arguments)
    return ToolCall(call.get("id") or f"call_{number}", call["function"]["name"], arguments)


def _position(written: Mapping[str, Any]) -> Position:
    def spelling(token: Mapping[str, Any]) -> bytes:
        return bytes(token["bytes"]) if token.get("bytes") else str(token["token"]).encode()

    # The written token goes first: its own figure can be a placeholder that the list corrects.
    tokens = [written, *(written.get("top_logprobs") or ())]
    top = {
        spelling(token): float(token["logprob"]) for token in tokens if token["logprob"] is not None
    }
    return Position(spelling(written), top)
