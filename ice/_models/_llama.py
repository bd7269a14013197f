"""llama.cpp in this process: a blocking client for one loaded model."""

import json
import re
import secrets
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

import httpx2
import xllamacpp

from ice._models._exact import Tokens
from ice._models._llama_tokens import LlamaTokens
from ice._models._threads import threads
from ice.errors import ModelError

CONTEXT_TOKENS = 8192
_LONGEST_TOKEN = 64
# A template that tells the date would give another prompt, and so another answer, every day.
_DATE_LINE = re.compile(r"^(Today Date|Current date): .*\n", re.MULTILINE)


class Llama(LlamaTokens):
    """Use it from one thread. Setting `cancelled` stops the work in hand within a second or so."""

    def __init__(self, path: Path) -> None:
        key = secrets.token_urlsafe()
        with path.open("rb") as file:
            is_gguf = file.read(4) == b"GGUF"
        try:
            if not is_gguf:
                raise RuntimeError("it is not a GGUF file")
            self._server = xllamacpp.Server(_parameters(path, key))
        except RuntimeError as error:
            raise ModelError(
                f"Could not load {path}: {error}. Fetch it again, or change --model.", fatal=True
            ) from None
        # Requests go through the port because closing a connection is the only way to cancel one.
        self._http = httpx2.Client(
            base_url=self._server.listening_address,
            headers={"Authorization": f"Bearer {key}"},
            timeout=None,
            trust_env=False,
            # The server drops a connection after a stream without saying so.
            limits=httpx2.Limits(max_keepalive_connections=0),
        )
        properties = self._http.get("/props").json()
        self._tells_date = "strftime_now" in properties["chat_template"]
        self._window: int = properties["default_generation_settings"]["n_ctx"]
        self.cancelled = threading.Event()

    def tokenize(self, text: str) -> Tokens:
        return self._fitting(self._tokens(text, first=True))

    def render(self, messages: Sequence[Mapping[str, str]]) -> Tokens:
        """Return a conversation's tokens under the model's own chat template, thinking off."""
        # Text that spells a control token goes round the template, and is tokenised apart.
        mark, aside, shown = secrets.token_hex(8), [], []
        for message in messages:
            text = message["content"]
            if self._tokens(text) != self._tokens(text, controls=True):
                aside.append(text)
                text = f"{mark}{len(aside) - 1}{mark}"
            shown.append({**message, "content": text})
        request = {"messages": shown, "chat_template_kwargs": {"enable_thinking": False}}
        reply = self._http.post("/apply-template", json=request).json()
        if "error" in reply:
            raise _failure(reply)
        prompt = _DATE_LINE.sub("", reply["prompt"], 1) if self._tells_date else reply["prompt"]
        tokens: Tokens = ()
        for index, part in enumerate(re.split(mark, prompt)):
            if index % 2:
                tokens += self._tokens(aside[int(part)])
            else:
                tokens += self._tokens(part, first=index == 0, controls=True)
        return self._fitting(tokens)

    def generate(self, prompt: Tokens, **options: Any) -> Iterator[dict[str, Any]]:
        """Yield the server's events. The last has `stop` set, and the totals."""
        request = {"prompt": prompt, "stream": True, "return_progress": True, **options}
        with self._http.stream("POST", "/completion", json=request) as response:
            if response.is_error:
                raise _failure(json.loads(response.read()))
            # An event may list the whole vocabulary, which is past the default size limit.
            for message in httpx2.EventSource(response, max_event_size=None):
                if self.cancelled.is_set():
                    raise CancelledError
                if "error" in (event := json.loads(message.data)):
                    raise _failure(event)
                yield event

    def _models(self) -> dict[str, Any]:
        return dict(self._http.get("/v1/models").json())

    def _events(self, context: Tokens, **options: Any) -> Iterator[dict[str, Any]]:
        return self.generate(context, **options)

    def _tokens(self, text: str, *, first: bool = False, controls: bool = False) -> Tokens:
        if len(text) > self._window * _LONGEST_TOKEN:
            raise self._too_long(f"{len(text):,} characters")
        # Without `controls`, text that spells one, such as the end of a turn, stays text.
        request = {"content": text, "add_special": first, "parse_special": controls}
        return tuple(self._http.post("/tokenize", json=request).json()["tokens"])

    def _fitting(self, tokens: Tokens) -> Tokens:
        if len(tokens) >= self._window:
            raise self._too_long(f"{len(tokens):,} tokens")
        return tokens

    def _too_long(self, size: str) -> ModelError:
        return ModelError(
            f"The prompt has {size}, past the model's context window of {self._window:,} tokens."
            " Shorten it, or choose a model with a larger window."
        )


def _failure(reply: dict[str, Any]) -> ModelError:
    return ModelError(f"The local model failed: {reply['error']['message']}")


def _parameters(path: Path, key: str) -> Any:
    parameters = xllamacpp.CommonParams()
    parameters.model.path = str(path)
    parameters.n_ctx = CONTEXT_TOKENS
    # One slot, with earlier prompts parked in memory: a shared prefix is read once, whatever
    # runs in between.
    parameters.n_parallel = 1
    parameters.cache_ram_mib = 2048
    parameters.n_batch = 64  # Cancelling takes effect between batches.
    parameters.cpuparams.n_threads = parameters.cpuparams_batch.n_threads = threads()
    # The library always opens a port, so keep it private.
    parameters.hostnames = ["127.0.0.1"]
    parameters.port = 0
    parameters.api_keys = [key]
    parameters.ui = False
    parameters.verbosity = -1
    parameters.warmup = False
    return parameters
