"""Decide who may read the viewer, and say what its page may do."""

import ipaddress
import secrets
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self';"
        " img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


def is_loopback(host: str) -> bool:
    """Return whether a name or address can only mean this machine."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def is_token(given: str | None, token: str) -> bool:
    return secrets.compare_digest((given or "").encode(errors="replace"), token.encode())


class Guard:
    """Lets in whoever has the token or, if there is none, whoever asks for a loopback host.

    Another site can point a name of its own at 127.0.0.1, but the browser then sends that name as
    the host, and none of this viewer's cookies.
    """

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        answer = self._intercept(Request(scope)) if scope["type"] == "http" else None
        await (answer or self._app)(scope, receive, send_guarded)

    def _intercept(self, request: Request) -> Response | None:
        if self._token is None:
            if is_loopback(_host_name(request.headers.get("host", ""))):
                return None
            return PlainTextResponse(
                "This viewer answers only as localhost or 127.0.0.1."
                " To reach it by another name, start it with --host or --token.",
                403,
            )
        # Cookies are shared by the ports of a host, so each viewer names its own.
        cookie = f"ice-token-{request.scope['server'][1]}"
        if request.method == "GET" and is_token(request.query_params.get("token"), self._token):
            bare = request.url.remove_query_params("token")
            path = "/" + bare.path.lstrip("/\\")
            response = RedirectResponse(f"{path}?{bare.query}".rstrip("?"), 303)
            response.set_cookie(cookie, self._token, httponly=True, samesite="lax")
            return response
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        if is_token(request.cookies.get(cookie), self._token) or is_token(bearer, self._token):
            return None
        return PlainTextResponse(
            "This viewer needs its access token. Open the link that `ice view` printed.", 401
        )


def _host_name(header: str) -> str:
    try:
        return urlsplit(f"//{header}").hostname or ""
    except ValueError:
        return ""
