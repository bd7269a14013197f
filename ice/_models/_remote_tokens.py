"""Ask a llama.cpp or vLLM server about any token, so that whole choices can be scored exactly."""

import asyncio
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError, Future
from typing import Any, TypeVar

from ice._async import in_daemon_thread, loop_local, turn
from ice._models._endpoint import Endpoint
from ice._models._exact import ExactScores, Token, TokenModel, Tokens, score_exactly
from ice._models._llama_tokens import LlamaTokens
from ice.errors import ModelError

R = TypeVar("R")
Send = Callable[[str, Mapping[str, Any] | None], dict[str, Any]]

_VLLM_TOP_TOKENS = 20


class UnscorableError(ModelError):
    """The server took the request, but left the log-probabilities out."""


class RemoteScorer:
    def __init__(self, endpoint: Endpoint, kind: str, model: str) -> None:
        self._server = endpoint, kind, model

    async def score(self, prompt: str, choices: Sequence[str]) -> ExactScores:
        return await with_remote_tokens(*self._server, lambda m: score_exactly(m, prompt, choices))

    async def choose(
        self, turns: Sequence[Mapping[str, str]], choices: Sequence[str]
    ) -> ExactScores:
        raise UnscorableError("A reply cannot be scored exactly.")

    async def predict(self, prompt: str) -> tuple[int, list[Token]]:
        def work(model: TokenModel) -> tuple[int, list[Token]]:
            context = model.tokenize(prompt)
            return len(context), list(model.next_tokens(context, None).values())

        return await with_remote_tokens(*self._server, work)


async def with_remote_tokens(
    endpoint: Endpoint, kind: str, model: str, work: Callable[[TokenModel], R]
) -> R:
    """Run blocking `work` on a thread, while its requests go through this event loop."""
    loop, cancelled = asyncio.get_running_loop(), threading.Event()
    requests: list[Future[dict[str, Any]]] = []

    def send(path: str, body: Mapping[str, Any] | None) -> dict[str, Any]:
        if cancelled.is_set():
            raise CancelledError
        request = endpoint.send(
            endpoint.root + path, body and {"model": model, **body}, model=model
        )
        requests[:] = [asyncio.run_coroutine_threadsafe(request, loop)]
        return requests[0].result()

    def run() -> R:
        try:
            return work(_Vllm(send) if kind == "vllm" else _LlamaServer(send))
        except (LookupError, TypeError, AttributeError):
            raise UnscorableError("The server left out the log-probabilities.") from None

    limit = endpoint.concurrency
    async with turn(loop_local((endpoint, limit, "threads"), lambda: asyncio.Semaphore(limit))):
        try:
            return await in_daemon_thread(run)
        finally:
            cancelled.set()
            for request in requests:
                request.cancel()


class _LlamaServer(LlamaTokens):
    def __init__(self, send: Send) -> None:
        self._send = send

    def tokenize(self, text: str) -> Tokens:
        request = {"content": text, "add_special": True, "parse_special": False}
        return tuple(self._send("/tokenize", request)["tokens"])

    def _models(self) -> dict[str, Any]:
        return self._send("/v1/models", None)

    def _events(self, context: Tokens, **options: Any) -> list[dict[str, Any]]:
        return [self._send("/completion", {"prompt": context, **options})]


class _Vllm:
    """A prompt's log-probabilities cover every position, so one request serves a whole choice."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self._paths: list[Tokens] = []
        self._known: dict[Tokens, dict[int, Token]] = {}

    def tokenize(self, text: str) -> Tokens:
        self._paths.append(tuple(self._send("/tokenize", {"prompt": text})["tokens"]))
        return self._paths[-1]

    def next_tokens(self, context: Tokens, wanted: int | None) -> Mapping[int, Token]:
        known = self._known.get(context, {})
        if not known or (wanted is not None and wanted not in known):
            start = context if wanted is None else (*context, wanted)
            path = next((path for path in self._paths if path[: len(start)] == start), start)
            self._read(path, len(context))
        return self._known[context]

    def _read(self, path: Tokens, start: int) -> None:
        # One more token, whichever, shows what is likely after the last.
        request = {
            "prompt": (*path, path[-1]),
            "max_tokens": 1,
            "prompt_logprobs": _VLLM_TOP_TOKENS,
        }
        positions = self._send("/v1/completions", request)["choices"][0]["prompt_logprobs"]
        for index in range(start, len(path) + 1):
            self._known.setdefault(path[:index], {}).update(
                (int(token), Token(found.get("decoded_token") or "", found["logprob"]))
                for token, found in positions[index].items()
            )
