"""Ask a llama.cpp or vLLM server about any token, so that whole choices can be scored exactly."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from ice._async import together
from ice._models._endpoint import Endpoint
from ice._models._exact import Token, Tokens
from ice._models._llama_tokens import LlamaTokens, Send

ServerTokens: TypeAlias = "LlamaTokens | _Vllm"

_VLLM_TOP_TOKENS = 20


def server_tokens(endpoint: Endpoint, kind: str, model: str) -> ServerTokens:
    """Return a reader for one request. `kind` is `llamacpp` or `vllm`."""

    async def send(path: str, body: Mapping[str, Any] | None) -> dict[str, Any]:
        return await endpoint.send(
            endpoint.root + path, body and {"model": model, **body}, model=model
        )

    return _Vllm(send) if kind == "vllm" else LlamaTokens(send)


class _Vllm:
    """A prompt's log-probabilities cover every position, so one request serves a whole choice."""

    branches = 8

    def __init__(self, send: Send) -> None:
        self._send = send
        self._known: dict[Tokens, dict[int, Token]] = {}

    async def tokenize(self, texts: Sequence[str]) -> list[Tokens]:
        requests = [{"prompt": text, "add_special_tokens": False} for text in texts]
        return await together(map(self._tokens, requests))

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
