"""The embedded model: loaded on first use, and run on a thread of its own."""

import asyncio
import functools
import math
import re
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from ice._async import in_daemon_thread, loop_local, queued, turn
from ice._models._exact import Token, Tokens, score_exactly
from ice._models._machine import require_engine
from ice._models._protocol import Chat, Completion, Message, Prediction, Scores, Usage
from ice._models._schemas import closed, with_schema
from ice._models._text import AnswerStream, as_plain_turns
from ice._models._weights import Weights, find_weights
from ice.errors import ModelError, UsageError

if TYPE_CHECKING:
    from ice._models._llama import Llama

R = TypeVar("R")

# A bare number has no bracket to end it, and a small model goes on past what a float can hold.
_FULL_FLOAT = re.compile(r"\s*-?\d+\.\d{17,}")

# One request at a time across all local models: each already uses every core.
_thread = ThreadPoolExecutor(1, "ice-model")


class _Reply:
    """The tokens of what follows a conversation."""

    def __init__(self, llama: "Llama", turns: Sequence[Message]) -> None:
        self._llama, self._start = llama, llama.render(turns)

    def next_tokens(self, context: Tokens, wanted: int | None) -> Mapping[int, Token]:
        return self._llama.next_tokens(context, wanted)

    def tokenize(self, text: str) -> Tokens:
        return self._start + self._llama._tokens(text)


class LocalModel:
    concurrency = 1
    native_tools = False

    def __init__(self, source: str) -> None:
        self._source = source
        self._weights: Weights | None = None
        self._finding = threading.Lock()

    async def identity(self) -> str:
        return (await self._find()).identity

    async def complete(
        self, prompt: str, *, stop: Sequence[str], max_tokens: int, temperature: float, seed: int
    ) -> Completion:
        def work(llama: "Llama") -> Completion:
            tokens = llama.tokenize(prompt)
            events = list(
                llama.generate(
                    tokens, stop=stop, n_predict=max_tokens, temperature=temperature, seed=seed
                )
            )
            text = "".join(event["content"] for event in events)
            usage = self._usage(len(tokens), events[-1]["tokens_predicted"])
            return Completion(text, events[-1]["stop_type"] == "limit", usage)

        return await self._run(work)

    async def score(self, prompt: str, choices: Sequence[str], *, seed: int) -> Scores:
        scores = await self._run(lambda llama: score_exactly(llama, prompt, choices))
        usage = self._usage(scores.prompt_tokens, scores.choice_tokens)
        return Scores(scores.weights, "exact", scores.coverage, usage)

    async def follows_instructions(self) -> bool:
        return (await self._find()).follows_instructions

    async def choose(
        self, messages: Sequence[Message], choices: Sequence[str], *, seed: int
    ) -> Scores:
        turns = as_plain_turns(messages)
        scores = await self._run(lambda llama: score_exactly(_Reply(llama, turns), "", choices))
        usage = self._usage(scores.prompt_tokens, scores.choice_tokens)
        return Scores(scores.weights, "exact", scores.coverage, usage)

    async def chat(self, request: Chat) -> Completion:
        if request.tools:
            raise UsageError(
                "The local model has no tool calls of its own. Check agent.native_tools, or use"
                " ice.tools, which works on any model."
            )
        messages = as_plain_turns(with_schema(request.messages, request.schema, brief=True))
        grammar = {} if request.schema is None else {"json_schema": closed(request.schema)}
        loop, answer = asyncio.get_running_loop(), AnswerStream(request.on_text)
        chunks: asyncio.Queue[str | None] = asyncio.Queue()

        def work(llama: "Llama") -> tuple[bool, Usage]:
            tokens, text = llama.render(messages), ""
            for event in llama.generate(
                tokens,
                n_predict=request.max_tokens,
                temperature=request.temperature,
                seed=request.seed,
                **grammar,
            ):
                loop.call_soon_threadsafe(chunks.put_nowait, event["content"])
                if grammar and _FULL_FLOAT.fullmatch(text := text + event["content"]):
                    break
            usage = self._usage(len(tokens), event["tokens_predicted"])
            return event.get("stop_type") == "limit", usage

        # The listener runs in the caller's task, so that its context and errors are the caller's.
        writing = asyncio.ensure_future(self._run(work))
        writing.add_done_callback(lambda _: chunks.put_nowait(None))
        try:
            while (chunk := await chunks.get()) is not None:
                answer.add(chunk)
            return Completion(answer.finish(), *await writing)
        finally:
            writing.cancel()

    async def predict(self, prompt: str, *, seed: int) -> Prediction:
        def work(llama: "Llama") -> Prediction:
            tokens = llama.tokenize(prompt)
            top = llama.next_tokens(tokens, None).values()
            pairs = [(token.text, math.exp(token.logprob)) for token in top]
            return Prediction(pairs, "exact", self._usage(len(tokens), 1))

        return await self._run(work)

    async def _find(self) -> Weights:
        def find() -> Weights:
            with self._finding:
                try:
                    self._weights = self._weights or find_weights(self._source)
                except OSError as error:
                    raise ModelError(
                        f"Could not prepare the local model: {error}. Models are kept under"
                        " HF_HOME; set it to a folder with room.",
                        fatal=True,
                    ) from None
                return self._weights

        with queued():
            return self._weights or await in_daemon_thread(find)

    async def _run(self, work: Callable[["Llama"], R]) -> R:
        path = (await self._find()).path
        with queued():
            llama = await asyncio.wrap_future(_thread.submit(_load, path))
        cancelled = threading.Event()

        def run() -> R:
            llama.cancelled = cancelled
            return work(llama)

        try:
            async with turn(loop_local(_thread, asyncio.Lock)):
                return await asyncio.wrap_future(_thread.submit(run))
        finally:
            cancelled.set()

    def _usage(self, input_tokens: int, output_tokens: int) -> Usage:
        assert self._weights is not None
        return Usage(f"local:{self._weights.source}", input_tokens, output_tokens, cost=0.0)


@functools.cache
def _load(path: Path) -> "Llama":
    require_engine()
    from ice._models._llama import Llama

    return Llama(path)
