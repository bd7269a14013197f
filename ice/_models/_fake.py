"""A model that answers at random, but the same way for the same request."""

import json
import random
import re
import zlib
from collections.abc import Sequence

from ice._models._fake_values import WORDS, make_up
from ice._models._protocol import (
    Chat,
    Completion,
    Embeddings,
    Message,
    Prediction,
    Scores,
    ToolCall,
    Usage,
)
from ice._models._text import text_of

_DIMENSIONS = 256


class FakeModel:
    concurrency = 64
    native_tools = False

    async def identity(self) -> str:
        return "fake"

    async def complete(
        self, prompt: str, *, stop: Sequence[str], max_tokens: int, temperature: float, seed: int
    ) -> Completion:
        words = random.Random(seed).choices(WORDS, k=min(4, max_tokens))
        return Completion(" ".join(words), False, _usage(prompt, len(words)))

    async def score(self, prompt: str, choices: Sequence[str], *, seed: int) -> Scores:
        generator = random.Random(seed)
        return Scores([generator.random() for _ in choices], "fake", None, _usage(prompt, 1))

    async def follows_instructions(self) -> bool:
        return True

    async def choose(
        self, messages: Sequence[Message], choices: Sequence[str], *, seed: int
    ) -> Scores:
        return await self.score("\n".join(map(text_of, messages)), choices, seed=seed)

    async def chat(self, request: Chat) -> Completion:
        generator = random.Random(request.seed)
        prompt = " ".join(map(text_of, request.messages))
        if request.tools and request.messages[-1]["role"] != "tool":
            tool = generator.choice(request.tools)
            arguments = make_up(tool.get("parameters") or {"type": "object"}, generator)
            call = ToolCall(f"call_{request.seed:x}", tool["name"], arguments)
            return Completion("", False, _usage(prompt, 1), [call])
        if request.schema is None:
            text = " ".join(generator.choices(WORDS, k=min(4, request.max_tokens)))
        else:
            text = json.dumps(make_up(request.schema, generator))
        if request.on_text:
            for chunk in re.findall(r"\s*\S+", text):
                request.on_text(chunk)
        return Completion(text, False, _usage(prompt, len(text.split())))

    async def predict(self, prompt: str, *, seed: int) -> Prediction:
        generator = random.Random(seed)
        weights = {f" {word}": generator.random() for word in WORDS}
        tokens = [(token, weight / sum(weights.values())) for token, weight in weights.items()]
        return Prediction(tokens, "fake", _usage(prompt, 1))

    async def embed(self, texts: Sequence[str]) -> Embeddings:
        """Count words, so that texts which share some are near each other."""
        vectors = [[0.0] * _DIMENSIONS for _ in texts]
        for text, vector in zip(texts, vectors, strict=True):
            for word in re.findall(r"\w+", text.lower()) or [text]:
                vector[zlib.crc32(word.encode()) % _DIMENSIONS] += 1
        return Embeddings(vectors, _usage(" ".join(texts), 0))


def _usage(prompt: str, output_tokens: int) -> Usage:
    return Usage("fake", len(prompt.split()), output_tokens, cost=0.0)
