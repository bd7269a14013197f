"""The embedded model, found and loaded on first use."""

import asyncio
import dataclasses
import math
import re
import threading
from collections.abc import Callable, Coroutine, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from ice._async import in_daemon_thread, queued
from ice._models._exact import Tokens, score_exactly
from ice._models._llama_slots import SLOTS
from ice._models._llama_thread import engine
from ice._models._protocol import Chat, Completion, Message, Prediction, Scores, Usage
from ice._models._schemas import closed, with_schema
from ice._models._text import THINK, THOUGHT, AnswerStream, as_plain_turns
from ice._models._weights import Weights, find_weights
from ice.errors import ModelError, UsageError

if TYPE_CHECKING:
    from ice._models._llama import Llama, Reader

R = TypeVar("R")

THINKING_TOKENS = 2048
_TAG_TOKENS = 16
_WRITING = "The model has written {:,} tokens."
_THINKING = "The model has thought for {:,} tokens."

# A bare number has no bracket to end it, and a small model goes on past what a float can hold.
_FULL_FLOAT = re.compile(r"\s*-?\d+\.\d{17,}")


class LocalModel:
    concurrency = SLOTS
    native_tools = False

    def __init__(self, source: str) -> None:
        self._source = source
        self._weights: Weights | None = None
        self._finding = threading.Lock()

    async def identity(self) -> str:
        return (await self._find()).identity

    async def follows_instructions(self) -> bool:
        return (await self._find()).follows_instructions

    async def complete(
        self, prompt: str, *, stop: Sequence[str], max_tokens: int, temperature: float, seed: int
    ) -> Completion:
        async def work(llama: "Llama") -> Completion:
            tokens = await _prompt(llama, prompt)
            options = {"stop": stop, "temperature": temperature, "seed": seed}
            async with (
                llama.reader(tokens, max_tokens) as reader,
                reader.generate(tokens, max_tokens, _WRITING, **options) as stream,
            ):
                events = [event async for event in stream]
            text = "".join(event["content"] for event in events)
            usage = self._usage(len(tokens), events[-1]["tokens_predicted"])
            return Completion(text, events[-1]["stop_type"] == "limit", usage)

        return await self._run(work)

    async def score(self, prompt: str, choices: Sequence[str], *, seed: int) -> Scores:
        async def work(llama: "Llama") -> Scores:
            return await self._weigh(
                llama, await _prompt(llama, prompt.rstrip(" ")), prompt, choices
            )

        return await self._run(work)

    async def choose(
        self, messages: Sequence[Message], choices: Sequence[str], *, seed: int
    ) -> Scores:
        async def work(llama: "Llama") -> Scores:
            return await self._weigh(llama, await _conversation(llama, messages), "", choices)

        return await self._run(work)

    async def chat(self, request: Chat) -> Completion:
        if request.tools:
            raise UsageError(
                "The local model has no tool calls of its own. Check agent.native_tools, or use"
                " ice.tools, which works on any model."
            )
        loop, answer = asyncio.get_running_loop(), AnswerStream(request.on_text)
        chunks: asyncio.Queue[str | None] = asyncio.Queue()

        def hear(chunk: str) -> None:
            loop.call_soon_threadsafe(chunks.put_nowait, chunk)

        # The listener runs in the caller's task, so that its context and errors are the caller's.
        writing = asyncio.ensure_future(self._run(lambda llama: self._reply(llama, request, hear)))
        writing.add_done_callback(lambda _: chunks.put_nowait(None))
        try:
            while (chunk := await chunks.get()) is not None:
                answer.add(chunk)
            return dataclasses.replace(await writing, text=answer.finish())
        finally:
            writing.cancel()

    async def predict(self, prompt: str, *, seed: int) -> Prediction:
        async def work(llama: "Llama") -> Prediction:
            tokens = await _prompt(llama, prompt)
            async with llama.reader(tokens, 1) as reader:
                top = (await reader.next_tokens(tokens)).values()
            pairs = [(token.text, math.exp(token.logprob)) for token in top]
            return Prediction(pairs, "exact", self._usage(len(tokens), 1))

        return await self._run(work)

    async def _weigh(
        self, llama: "Llama", tokens: Tokens, prompt: str, choices: Sequence[str]
    ) -> Scores:
        longest = max(choices, key=len)
        llama.check_length(longest)
        async with llama.reader(tokens, len(longest.encode()) + 2) as reader:
            scores = await score_exactly(reader, tokens, prompt, choices)
        usage = self._usage(scores.prompt_tokens, scores.choice_tokens)
        return Scores(scores.weights, "exact", scores.coverage, usage)

    async def _reply(
        self, llama: "Llama", request: Chat, hear: Callable[[str], None]
    ) -> Completion:
        messages = with_schema(request.messages, request.schema, brief=True)
        thinking = request.thinking and "enable_thinking" in llama.template
        prompt = tokens = await _conversation(llama, messages, thinking)
        options: dict[str, Any] = {"temperature": request.temperature, "seed": request.seed}
        spare = llama.window - len(prompt) - request.max_tokens - _TAG_TOKENS
        budget = max(min(THINKING_TOKENS, spare), 0) if thinking else 0
        thoughts = text = ""

        async with llama.reader(prompt, budget + _TAG_TOKENS + request.max_tokens) as reader:
            if thinking:
                thoughts, tokens = await _think(reader, prompt, budget, options)
            if request.schema is not None:
                options["json_schema"] = closed(request.schema)
            notice = None if request.on_text else _WRITING  # It would break into the reply.
            async with reader.generate(tokens, request.max_tokens, notice, **options) as stream:
                async for event in stream:
                    hear(event["content"])
                    text += event["content"]
                    if request.schema is not None and _FULL_FLOAT.fullmatch(text):
                        break
        usage = self._usage(len(prompt), len(tokens) - len(prompt) + event["tokens_predicted"])
        return Completion(text, event.get("stop_type") == "limit", usage, thoughts=thoughts)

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

    async def _run(self, work: Callable[["Llama"], Coroutine[None, None, R]]) -> R:
        return await engine.run(await self._find(), work)

    def _usage(self, input_tokens: int, output_tokens: int) -> Usage:
        assert self._weights is not None
        return Usage(f"local:{self._weights.source}", input_tokens, output_tokens, cost=0.0)


async def _prompt(llama: "Llama", text: str) -> Tokens:
    llama.check_length(text)
    return await llama.tokens.prompt(text)


async def _conversation(
    llama: "Llama", messages: Sequence[Message], thinking: bool = False
) -> Tokens:
    turns = as_plain_turns(messages)
    llama.check_length(*(turn["content"] for turn in turns))
    return await llama.tokens.render(turns, thinking)


async def _think(
    reader: "Reader", prompt: Tokens, budget: int, options: dict[str, Any]
) -> tuple[str, Tokens]:
    """Return the model's thoughts, and the prompt with them in it. They end at `budget` tokens."""
    [opening] = await reader.tokenize([f"{THINK}\n"], controls=True)
    if prompt[-len(opening) :] != opening:  # Some templates open them.
        prompt += opening
    async with reader.generate(prompt, budget, _THINKING, stop=[THOUGHT], **options) as stream:
        thoughts = "".join([event["content"] async for event in stream]).strip()
    [said] = await reader.tokenize([f"{thoughts}\n"])
    [closing] = await reader.tokenize([f"{THOUGHT}\n"], controls=True)
    return thoughts, prompt + said + closing
