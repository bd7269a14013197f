"""Decide who may use the viewer, and say what its page may do. Every request passes here."""

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ice._hosting import has_bearer, is_token
from ice.store import Viewer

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
COOKIE_SECONDS = 30 * 24 * 3600
NO_TOKEN = "This viewer needs its access token. Open the link that `ice view` printed."


class Guard:
    """Lets in whoever has the token. A browser trades it for a cookie.

    A browser sends that cookie for other sites' pages too, so whatever writes or runs must also
    come from the viewer's own origin.
    """

    def __init__(self, app: ASGIApp, viewer: Viewer) -> None:
        self._app = app
        self._viewer = viewer
        self._presented: set[str] = set()
        self._spent: set[str] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        answer = self._intercept(Request(scope)) if scope["type"] == "http" else None
        await (answer or self._app)(scope, receive, send_guarded)

    def _intercept(self, request: Request) -> Response | None:
        token = self._viewer.token
        # Cookies are shared by the ports of a host, so each viewer names its own.
        cookie = f"ice-token-{request.scope['server'][1]}"
        if has_cookie := is_token(request.cookies.get(cookie), token):
            self._spent |= self._presented
        given = request.query_params.get("token")
        if request.method == "GET" and given is not None and (has_cookie or self._admits(given)):
            bare = request.url.remove_query_params("token")
            path = "/" + bare.path.lstrip("/\\")
            response = RedirectResponse(f"{path}?{bare.query}".rstrip("?"), 303)
            response.set_cookie(cookie, token, COOKIE_SECONDS, httponly=True, samesite="lax")
            if self._viewer.accepts(given):
                self._presented.add(given)
            return response
        if has_bearer(request.headers, token):
            return None
        if not has_cookie:
            is_api = request.scope["path"].startswith("/api/")
            return _refusal(NO_TOKEN, 401) if is_api else PlainTextResponse(NO_TOKEN, 401)
        origin = request.headers.get("origin", "").partition("://")[2]
        if request.method in ("GET", "HEAD") or (origin and origin == request.headers.get("host")):
            return None
        return _refusal("Only the viewer's own page may change or run anything.", 403)

    def _admits(self, given: str) -> bool:
        is_ticket = given not in self._spent and self._viewer.accepts(given)
        return is_ticket or is_token(given, self._viewer.token)


def _refusal(reason: str, status: int) -> Response:
    return JSONResponse({"detail": reason}, status)
