"""llama.cpp's server in this process, and a client for it."""

import contextlib
import json
import secrets
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from pathlib import Path
from typing import Any

import httpx2
import xllamacpp

from ice._models._exact import Tokens
from ice._models._llama_prefixes import Prefixes, private_folder
from ice._models._llama_slots import SHARED_TOKENS, SLOTS, Slot, Slots
from ice._models._llama_tokens import LlamaTokens
from ice._models._machine import graphics_card, threads
from ice._models._progress import Progress
from ice._models._weights import Weights
from ice._values import digest
from ice.errors import ModelError

CONTEXT_TOKENS = 8192
_LONGEST_TOKEN = 64


class Llama:
    """One loaded model. Use it from one event loop."""

    def __init__(self, weights: Weights) -> None:
        key, folder = secrets.token_urlsafe(), private_folder()
        self.server = _start(weights.path, key, folder)
        # Requests go through the port because closing a connection is the only way to cancel one.
        options: dict[str, Any] = {
            "base_url": self.server.listening_address,
            "headers": {"Authorization": f"Bearer {key}"},
            "timeout": None,
            "trust_env": False,
            "verify": False,  # There is no TLS, and loading the certificates is slow.
            # The server drops a connection after a stream without saying so.
            "limits": httpx2.Limits(max_keepalive_connections=0),
        }
        with httpx2.Client(**options) as client:
            properties = client.get("/props").json()
        self._http = httpx2.AsyncClient(**options)
        self.template: str = properties["chat_template"]
        self.window: int = min(properties["default_generation_settings"]["n_ctx"], CONTEXT_TOKENS)
        self.tokens = LlamaTokens(self.send)
        card = graphics_card()
        name = digest(weights.identity, str(weights.path), [xllamacpp.__version__, card])
        self._slots = Slots(self.send, Prefixes(folder, name) if folder else None, on_cpu=not card)

    @contextlib.asynccontextmanager
    async def reader(self, prompt: Tokens, more: int) -> AsyncIterator["Reader"]:
        """Hold a slot for `prompt`, with room for `more` tokens as far as the window allows."""
        if len(prompt) >= self.window:
            raise self._too_long(f"{len(prompt):,} tokens")
        async with self._slots.hold(prompt, min(len(prompt) + more, self.window)) as slot:
            yield Reader(self, slot)

    def check_length(self, *texts: str) -> None:
        """Refuse text that cannot fit, without the wait for its tokens."""
        if (length := sum(map(len, texts))) > self.window * _LONGEST_TOKEN:
            raise self._too_long(f"{length:,} characters")

    async def send(self, path: str, body: Mapping[str, Any] | None) -> dict[str, Any]:
        if body and path == "/completion":
            # Streamed, since the server notices a cancellation only when it has something to say.
            events = [event async for event in self.events(body)]
            found = [p for event in events for p in event.get("completion_probabilities", ())]
            return {"completion_probabilities": found}
        response = await self._http.request("GET" if body is None else "POST", path, json=body)
        return _checked(response.json())

    async def events(
        self, request: Mapping[str, Any], notice: str | None = None
    ) -> AsyncGenerator[dict[str, Any]]:
        """Yield the server's events for a completion. The last has `stop` set, and the totals.

        `notice` tells of the tokens written so far, if the wait is long.
        """
        request = {**request, "stream": True, "return_progress": True}
        progress = Progress()
        async with self._http.stream("POST", "/completion", json=request) as response:
            if response.is_error:
                _checked(json.loads(await response.aread()))
            # An event may list the whole vocabulary, which is past the default size limit.
            async for message in httpx2.EventSource(response, max_event_size=None):
                event = _checked(json.loads(message.data))
                # With several requests in hand, as in an evaluation, the caller has more to tell.
                if not self._slots.crowded and (news := _news(event, notice)):
                    progress.tell(news)
                yield event

    def _too_long(self, size: str) -> ModelError:
        return ModelError(
            f"The prompt has {size}, past the model's context window of {self.window:,} tokens."
            " Shorten it, or choose a model with a larger window."
        )


class Reader(LlamaTokens):
    """The model, through one slot."""

    def __init__(self, llama: Llama, slot: Slot) -> None:
        super().__init__(self._send_to_slot)
        self._llama, self._slot = llama, slot

    def generate(
        self, prompt: Tokens, limit: int, notice: str | None = None, **options: Any
    ) -> contextlib.aclosing[AsyncGenerator[dict[str, Any]]]:
        """Write up to `limit` tokens, as a stream of the server's events."""
        self._slot.tokens = prompt
        limit = max(min(limit, self._llama.window - len(prompt)), 1)
        request = {"prompt": prompt, "n_predict": limit, "id_slot": self._slot.id, **options}
        return contextlib.aclosing(self._llama.events(request, notice))

    async def _send_to_slot(self, path: str, body: Mapping[str, Any] | None) -> dict[str, Any]:
        if body and path == "/completion":
            self._slot.tokens, body = body["prompt"], {**body, "id_slot": self._slot.id}
        return await self._llama.send(path, body)


def _news(event: Mapping[str, Any], notice: str | None) -> str | None:
    if read := event.get("prompt_progress"):
        done, total = read["processed"], read["total"]
        return f"The model has read {done:,} of {total:,} tokens." if done < total else None
    written = event["tokens_predicted"]
    return notice.format(written) if notice and written > 1 and not event["stop"] else None


def _checked(reply: dict[str, Any]) -> dict[str, Any]:
    if "error" in reply:
        raise ModelError(f"The local model failed: {reply['error']['message']}")
    return reply


def _start(path: Path, key: str, prefixes: Path | None) -> Any:
    with path.open("rb") as file:
        is_gguf = file.read(4) == b"GGUF"
    try:
        if not is_gguf:
            raise RuntimeError("it is not a GGUF file")
        return xllamacpp.Server(_parameters(path, key, prefixes))
    except RuntimeError as error:
        raise ModelError(
            f"Could not load {path}: {error}. Fetch it again, or change --model.", fatal=True
        ) from None


def _parameters(path: Path, key: str, prefixes: Path | None = None) -> Any:
    parameters = xllamacpp.CommonParams()
    parameters.model.path = str(path)
    parameters.n_parallel, parameters.n_ctx = SLOTS, SHARED_TOKENS
    parameters.kv_unified, parameters.kv_unified_per_slot = True, CONTEXT_TOKENS
    # `Slots` decides what each slot holds.
    parameters.cache_ram_mib, parameters.cache_idle_slots = 0, False
    parameters.slot_save_path = f"{prefixes}/" if prefixes else ""
    if not graphics_card():
        parameters.n_batch = 64  # Cancelling takes effect between batches, and more is no faster.
        parameters.fit_params = False  # It loads the model once more, to share it among cards.
    parameters.cpuparams.n_threads = parameters.cpuparams_batch.n_threads = threads()
    # The library always opens a port, so keep it private.
    parameters.hostnames = ["127.0.0.1"]
    parameters.port = 0
    parameters.api_keys = [key]
    parameters.ui = False
    parameters.verbosity = -1
    parameters.warmup = False
    return parameters
