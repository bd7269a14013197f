"""Ask a llama.cpp or vLLM server about any token, so that whole choices can be scored exactly."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ice._models._endpoint import Endpoint
from ice._models._exact import ExactScores, Token, Tokens, score_exactly
from ice._models._llama_tokens import LlamaTokens, Send
from ice.errors import ModelError
from ice.utils import map_async

_VLLM_TOP_TOKENS = 20


class UnscorableError(ModelError):
    """The server took the request, but left the log-probabilities out."""


class RemoteScorer:
    """`kind` is `llamacpp` or `vllm`."""

    def __init__(self, endpoint: Endpoint, kind: str, model: str) -> None:
        self._endpoint, self._kind, self._model = endpoint, kind, model

    async def score(self, prompt: str, choices: Sequence[str]) -> ExactScores:
        with self._server() as server:
            tokens = await server.prompt(prompt.rstrip(" "))
            return await score_exactly(server, tokens, prompt, choices)

    async def choose(
        self, turns: Sequence[Mapping[str, str]], choices: Sequence[str]
    ) -> ExactScores:
        with self._server() as server:
            return await score_exactly(server, await server.render(turns), "", choices)

    async def predict(self, prompt: str) -> tuple[int, list[Token]]:
        """Return the number of tokens in `prompt`, and the likeliest to follow."""
        with self._server() as server:
            tokens = await server.prompt(prompt)
            return len(tokens), list((await server.next_tokens(tokens, ())).values())

    @contextlib.contextmanager
    def _server(self) -> Iterator["LlamaTokens | _Vllm"]:
        try:
            yield _Vllm(self._send) if self._kind == "vllm" else LlamaTokens(self._send)
        except (LookupError, TypeError, AttributeError, ValueError):
            raise UnscorableError("The server left out the log-probabilities.") from None

    async def _send(self, path: str, body: Mapping[str, Any] | None) -> dict[str, Any]:
        body = body and {"model": self._model, **body}
        return await self._endpoint.send(self._endpoint.root + path, body, model=self._model)


class _Vllm:
    """A prompt's log-probabilities cover every position, so one request serves a whole choice."""

    branches = 8

    def __init__(self, send: Send) -> None:
        self._send = send
        self._known: dict[Tokens, dict[int, Token]] = {}

    async def tokenize(self, texts: Sequence[str]) -> list[Tokens]:
        requests = [{"prompt": text, "add_special_tokens": False} for text in texts]
        try:
            return await map_async(requests, self._tokens)
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None

    async def prompt(self, text: str) -> Tokens:
        return await self._tokens({"prompt": text})

    async def render(self, turns: Sequence[Mapping[str, str]]) -> Tokens:
        template = {
            "add_generation_prompt": True,
            "chat_template_kwargs": {"enable_thinking": False},
        }
        return await self._tokens({"messages": turns, **template})

    async def next_tokens(self, context: Tokens, wanted: Tokens) -> Mapping[int, Token]:
        known = self._known.get(context, {})
        if not known or (wanted and wanted[0] not in known):
            await self._read(context + wanted, len(context))
        return self._known[context]

    async def _tokens(self, request: Mapping[str, Any]) -> Tokens:
        return tuple((await self._send("/tokenize", request))["tokens"])

    async def _read(self, path: Tokens, start: int) -> None:
        # One more token, whichever, shows what is likely after the last.
        request = {
            "prompt": (*path, path[-1]),
            "max_tokens": 1,
            "prompt_logprobs": _VLLM_TOP_TOKENS,
        }
        positions = (await self._send("/v1/completions", request))["choices"][0]["prompt_logprobs"]
        for index in range(start, len(path) + 1):
            self._known.setdefault(path[:index], {}).update(
                (int(token), Token(found.get("decoded_token") or "", found["logprob"]))
                for token, found in positions[index].items()
            )
