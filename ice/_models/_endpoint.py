"""A provider's server: one connection pool, one bound on concurrency, one layer of retries."""

import abc
import asyncio
import contextlib
import importlib
import json
from collections.abc import AsyncIterator, Callable, Mapping
from typing import Any
from urllib.parse import urlsplit

import httpx2
import msgspec

from ice import settings
from ice._async import in_daemon_thread, loop_local, queued, turn
from ice._models._faults import Faults
from ice._models._providers import PROVIDERS
from ice._models._text import AnswerStream
from ice._requests import TransientError, address, retrying
from ice.errors import ModelError, needs_extra

RETRIES = 7
TIMEOUT_SECONDS = 300
LONGEST_RETRY_AFTER = 120


class Stream(abc.ABC):
    """Puts a streamed reply together."""

    def __init__(self, on_text: Callable[[str], object] | None) -> None:
        self.answer = AnswerStream(on_text)

    @abc.abstractmethod
    def add(self, event: dict[str, Any]) -> None: ...

    @abc.abstractmethod
    def whole(self) -> dict[str, Any] | None:
        """Return the reply as if it had not been streamed, or None if it has not ended."""


class Endpoint:
    def __init__(self, provider: str, url: str | None, key: str | None) -> None:
        self.provider = provider
        self._facts = PROVIDERS[provider]
        self._url = (url or self._facts.url).rstrip("/")
        self._key = key
        self._sdk: Any = None
        self.is_default = self._url == self._facts.url

    @property
    def url(self) -> str:
        """The address, without any password."""
        return address(self._url, self._facts.url_setting)

    @property
    def root(self) -> str:
        """Where a server's own routes are, beside `/v1`."""
        return self._url.removesuffix("/v1")

    @property
    def on_this_machine(self) -> bool:
        return urlsplit(self._url).hostname in ("localhost", "127.0.0.1", "::1")

    @property
    def concurrency(self) -> int:
        return settings.current().concurrency or self._facts.concurrency

    async def send(
        self,
        path: str,
        body: Mapping[str, Any] | Callable[[], Mapping[str, Any]] | None,
        *,
        model: str,
        stream: Callable[[], Stream] | None = None,
        retries: int | None = None,
    ) -> dict[str, Any]:
        """Return the JSON reply to a POST or, with no `body`, a GET.

        A function gives the body when its turn comes, with whatever has been learnt by then.
        """
        faults = Faults(self.url, model, self._facts, self._key)
        with queued():
            sdk = self._sdk or await self.sdk()
        client = loop_local(self, self._connect, lambda client: client.close())

        seconds = settings.number("ICE_TIMEOUT", TIMEOUT_SECONDS)

        async def exchange(parts: Stream | None) -> dict[str, Any]:
            if body is None:
                return faults.read(await client.get(path, cast_to=httpx2.Response))
            response = await client.post(
                path,
                body=body() if callable(body) else body,
                cast_to=httpx2.Response,
                stream=parts is not None,
            )
            return await _gather(response, parts, faults) if parts else faults.read(response)

        async def attempt() -> dict[str, Any]:
            parts = stream() if stream else None
            try:
                async with asyncio.timeout(seconds):  # On the whole, since a server can drip.
                    return await exchange(parts)
            except sdk.APIStatusError as error:
                raise faults.of_response(error.response) from None
            except TimeoutError as error:
                fault = faults.of_connection(error)
            except (sdk.APIConnectionError, httpx2.RequestError) as error:
                fault = faults.of_connection(error.__cause__ or error)
            except TransientError as error:
                fault = error
            # Once some of it has been shown, it cannot start again.
            raise fault.final if parts and parts.answer.sent else fault

        limit = self.concurrency
        most = settings.number("ICE_RETRIES", RETRIES, least=0)
        most = most if retries is None else min(most, retries)
        # A request keeps its place while it waits to retry, so that a busy server gets a rest.
        place = turn(loop_local((self, limit), lambda: asyncio.Semaphore(limit)))
        async with contextlib.nullcontext() if body is None else place:
            return await retrying(attempt, retries=most, patience=LONGEST_RETRY_AFTER)

    async def sdk(self) -> Any:
        """Return the maker's client library."""
        setting = self._facts.key_setting
        if self._key is None and self._facts.needs_key and self.is_default:
            raise ModelError(
                f"Set {setting}, or use --model local, which needs no key.", fatal=True
            )
        if self._key and not (self._key.isascii() and self._key.isprintable()):
            raise ModelError(
                f"{setting} holds a character that no key has. Copy it again.", fatal=True
            )
        name = "anthropic" if self.provider == "anthropic" else "openai"
        async with loop_local(name, asyncio.Lock):
            try:  # It takes most of a second.
                self._sdk = self._sdk or await in_daemon_thread(
                    lambda: importlib.import_module(name)
                )
            except ModuleNotFoundError:
                raise ModelError(needs_extra("This model", name), fatal=True) from None
        return self._sdk

    def _connect(self) -> Any:
        make = self._sdk.AsyncAnthropic if self.provider == "anthropic" else self._sdk.AsyncOpenAI
        return make(
            base_url=self._url,
            api_key=self._key or "none",
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=10),
        )


async def _gather(response: httpx2.Response, parts: Stream, faults: Faults) -> dict[str, Any]:
    kind = response.headers.get("content-type", "")
    try:
        if "ndjson" in kind:
            events = _lines(response)
        elif "text/event-stream" in kind:
            events = (message.data async for message in httpx2.EventSource(response))
        else:
            await response.aread()
            return faults.read(response)
        async for data in events:
            if data.strip() == "[DONE]":  # Some servers keep the connection open after it.
                break
            if data.lstrip().startswith("{"):
                parts.add(faults.check(_event(data), response))
    except msgspec.DecodeError as error:
        raise faults.broken(f"sent a malformed stream ({error})") from None
    finally:
        await response.aclose()
    if (whole := parts.whole()) is None:
        raise httpx2.ReadError("the stream ended early")
    return whole


async def _lines(response: httpx2.Response) -> AsyncIterator[str]:
    """Split at line feeds alone: JSON text may hold Unicode's other line ends as they are."""
    rest = ""
    async for text in response.aiter_text():
        *lines, rest = (rest + text).split("\n")
        for line in lines:
            yield line
    yield rest


def _event(data: str) -> dict[str, Any]:
    try:
        return dict(json.loads(data))
    except (ValueError, RecursionError):
        raise msgspec.DecodeError("it is not JSON") from None
