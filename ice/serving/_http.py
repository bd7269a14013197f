"""What every route shares: the token, the limit on a body, errors, and a client that leaves."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send
from typing_extensions import TypedDict

from ice._hosting import has_bearer
from ice._values import Plain, dumps
from ice.serving._service import RequestError, validated

MAX_BODY_BYTES = 2_000_000
HEALTH = "/health"

_WATCH_AFTER_SECONDS = 0.2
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

    `answer` is given the scope and the body, checked by `takes`. It returns JSON, or a response.
    """

    method: str
    path: str
    summary: str
    answer: Callable[[Scope, Any], Awaitable[Any]]
    takes: TypeAdapter[Any] | None = None
    gives: Any = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            sent = await _read(scope, receive)
            body = validated(self.takes, sent) if self.takes else sent
            with _WhileConnected(receive):
                answer = await self.answer(scope, body)
                await (answer if callable(answer) else reply(answer))(scope, receive, send)
        except RequestError as error:
            await refusal(error)(scope, receive, send)
        except ClientDisconnect:
            pass


async def _read(scope: Scope, receive: Receive) -> bytes:
    declared = Headers(scope=scope).get("content-length", "")
    size = int(declared) if declared.isdecimal() else 0
    body = bytearray()
    while max(size, len(body)) <= MAX_BODY_BYTES:
        if (message := await receive())["type"] == "http.disconnect":
            raise ClientDisconnect
        body += message.get("body", b"")
        if len(body) <= MAX_BODY_BYTES and not message.get("more_body"):
            return bytes(body)
    raise RequestError(413, f"The body is over {MAX_BODY_BYTES:,} bytes. Send less.")


class _WhileConnected:
    """Cancels its block, and ends it quietly, if the client leaves."""

    _watcher: asyncio.Handle | asyncio.Task[None]

    def __init__(self, receive: Receive) -> None:
        self._receive = receive
        self._left = False

    def __enter__(self) -> None:
        task, loop = asyncio.current_task(), asyncio.get_running_loop()
        assert task

        def start() -> None:
            self._watcher = loop.create_task(self._watch())

        self._task = task
        # A quick request is spared the cost of a task.
        self._watcher = loop.call_later(_WATCH_AFTER_SECONDS, start)

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        self._watcher.cancel()
        return self._left and not self._task.uncancel() and kind is asyncio.CancelledError

    async def _watch(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass
        self._left = True
        self._task.cancel()
