"""What every route shares: the token, the limit on a body, errors, and a client that leaves."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send
from typing_extensions import TypedDict

from ice._hosting import has_bearer
from ice._values import Plain, dumps
from ice.serving._service import RequestError, validated

MAX_BODY_BYTES = 2_000_000
HEALTH = "/health"

_WATCH_AFTER_SECONDS = 0.05
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}


class Problem(TypedDict):
    message: str
    type: str
    run: str | None


class Failure(TypedDict):
    """In OpenAI's form, so that its clients show the message."""

    error: Problem


def failure(error: RequestError) -> Failure:
    kind = "server_error" if error.status >= 500 else "invalid_request_error"
    return {"error": {"message": str(error), "type": kind, "run": error.run}}


def reply(body: Plain, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(dumps(body), status, headers, "application/json")


def refusal(error: RequestError) -> Response:
    # OpenAI's clients would otherwise pay for a failed run three times.
    headers = {"X-Should-Retry": "false"} if error.run else _HEADERS.get(error.status)
    return reply(failure(error), error.status, headers)


class TokenCheck:
    """Lets in whoever has the token. Anyone may ask whether the server is up."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if (
            scope["type"] == "http"
            and not has_bearer(Headers(scope=scope), self._token)
            and scope["path"].removeprefix(scope.get("root_path", "")) != HEALTH
        ):
            app = refusal(RequestError(401, "Send the token, as `Authorization: Bearer TOKEN`."))
        await app(scope, receive, send)


@dataclass(frozen=True)
class Endpoint:
    """One route, as an ASGI app, with what describes it.

    `answer` is given the request and its checked body. It returns the reply's JSON, or a response.
    """

    method: str
    path: str
    summary: str
    answer: Callable[[Request, Any], Awaitable[Any]]
    takes: TypeAdapter[Any] | None = None
    gives: Any = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            body = validated(self.takes, await _read(request)) if self.takes else None
            async with _while_connected(receive):
                answer = await self.answer(request, body)
                await (answer if callable(answer) else reply(answer))(scope, receive, send)
        except RequestError as error:
            await refusal(error)(scope, receive, send)
        except ClientDisconnect:
            pass


async def _read(request: Request) -> bytes:
    body = bytearray()
    declared = request.headers.get("content-length", "")
    if not (declared.isdecimal() and int(declared) > MAX_BODY_BYTES):
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                break
        else:
            return bytes(body)
    raise RequestError(413, f"The body is over {MAX_BODY_BYTES:,} bytes. Send less.")


@contextlib.asynccontextmanager
async def _while_connected(receive: Receive) -> AsyncIterator[None]:
    """Cancel the block, and raise `ClientDisconnect`, if the client leaves."""
    watchers: list[asyncio.Task[None]] = []

    async def watch() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        limit.reschedule(0)

    # A quick request is spared the cost of a task.
    loop = asyncio.get_running_loop()
    later = loop.call_later(
        _WATCH_AFTER_SECONDS, lambda: watchers.append(loop.create_task(watch()))
    )
    try:
        async with asyncio.timeout(None) as limit:
            yield
    except TimeoutError:
        raise ClientDisconnect from None
    finally:
        later.cancel()
        for watcher in watchers:
            watcher.cancel()
