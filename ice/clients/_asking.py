"""Perform an exchange for a sync caller, or for an async one.

A stream's effect reads to the end at its own pace, and queues what it reads for the caller. So
the text arrives as it is written, and a slow reader holds up no budget.
"""

import asyncio
import concurrent.futures
import queue
from collections.abc import AsyncIterator, Iterator
from typing import Any

import httpx2

from ice._async import in_daemon_thread
from ice._values import Plain
from ice.clients._exchange import Exchange
from ice.trace import hand_over, perform, result_of

_CLOSING_SECONDS = 5
"""How long closing a stream waits for its next chunk, at which its effect ends and is stored."""


def ask(exchange: Exchange) -> Any:
    chunks: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()

    def fetch() -> None:
        exchange.live = response = exchange.send()
        if exchange.streams:
            chunks.put(b"")
            try:
                for chunk in response.iter_bytes():
                    chunks.put(exchange.pass_on(chunk))
                    if exchange.closed:
                        break
            finally:
                response.close()

    effect = hand_over(lambda: perform(exchange.effect(lambda: in_daemon_thread(fetch))))
    effect.add_done_callback(lambda _: chunks.put(None))
    with exchange.errors_of_the_sdk():
        if chunks.get() is None:
            return exchange.parse(result_of(effect))
    return exchange.parse_live(_Stream(exchange, chunks, effect))


async def ask_async(exchange: Exchange) -> Any:
    chunks: asyncio.Queue[bytes | None] = asyncio.Queue()

    async def fetch() -> None:
        exchange.live = response = await exchange.send()
        if exchange.streams:
            chunks.put_nowait(b"")
            try:
                async for chunk in response.aiter_bytes():
                    chunks.put_nowait(exchange.pass_on(chunk))
                    if exchange.closed:
                        break
            finally:
                await response.aclose()

    effect = asyncio.create_task(perform(exchange.effect(fetch)))
    effect.add_done_callback(lambda _: chunks.put_nowait(None))
    with exchange.errors_of_the_sdk():
        if await _next(chunks, effect) is None:
            return await exchange.parse(await effect)
    return await exchange.parse_live(_AsyncStream(exchange, chunks, effect))


async def _next(chunks: asyncio.Queue[bytes | None], effect: asyncio.Task[Plain]) -> bytes | None:
    try:
        return await chunks.get()
    except asyncio.CancelledError:
        effect.cancel()
        await asyncio.wait([effect])
        raise


class _Stream(httpx2.SyncByteStream):
    def __init__(
        self,
        exchange: Exchange,
        chunks: queue.SimpleQueue[bytes | None],
        effect: concurrent.futures.Future[Plain],
    ) -> None:
        self._exchange, self._chunks, self._effect = exchange, chunks, effect

    def __iter__(self) -> Iterator[bytes]:
        yield from iter(self._chunks.get, None)
        result_of(self._effect)

    def close(self) -> None:
        self._exchange.closed = True
        concurrent.futures.wait([self._effect], _CLOSING_SECONDS)


class _AsyncStream(httpx2.AsyncByteStream):
    def __init__(
        self, exchange: Exchange, chunks: asyncio.Queue[bytes | None], effect: asyncio.Task[Plain]
    ) -> None:
        self._exchange, self._chunks, self._effect = exchange, chunks, effect

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while (chunk := await _next(self._chunks, self._effect)) is not None:
            yield chunk
        await self._effect

    async def aclose(self) -> None:
        self._exchange.closed = True
        await asyncio.wait([self._effect], timeout=_CLOSING_SECONDS)
