"""The embedded model: loaded on first use, and run on a thread of its own."""

import asyncio
import functools
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from ice.errors import ModelError
from ice.models._exact import score_exactly
from ice.models._protocol import Completion, Scores, Usage
from ice.models._weights import Weights, find_weights
from ice.utils import in_daemon_thread

if TYPE_CHECKING:
    from ice.models._llama import Llama

R = TypeVar("R")

# One request at a time across all local models: each already uses every core.
_thread = ThreadPoolExecutor(1, "ice-model")


class LocalModel:
    concurrency = 1

    def __init__(self, source: str) -> None:
        self._source = source
        self._weights: Weights | None = None
        self._finding = threading.Lock()

    async def identity(self) -> str:
        weights = await self._find()
        file = weights.path.stat()
        return f"{weights.source} {file.st_size} {file.st_mtime_ns}"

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

        return self._weights or await in_daemon_thread(find)

    async def _run(self, work: Callable[["Llama"], R]) -> R:
        path = (await self._find()).path
        cancelled = threading.Event()

        def run() -> R:
            llama = _load(path)
            llama.cancelled = cancelled
            return work(llama)

        try:
            return await asyncio.wrap_future(_thread.submit(run))
        finally:
            cancelled.set()

    def _usage(self, input_tokens: int, output_tokens: int) -> Usage:
        assert self._weights is not None
        return Usage(f"local:{self._weights.source}", input_tokens, output_tokens, cost=0.0)


@functools.cache
def _load(path: Path) -> "Llama":
    from ice.models._llama import Llama

    return Llama(path)
