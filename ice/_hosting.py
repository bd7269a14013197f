"""Listen on a port behind a token, for the viewer and for a served recipe alike."""

import errno
import gc
import logging
import os
import re
import secrets
import socket
import threading
from collections.abc import Callable, Mapping
from typing import Any

from ice.errors import IceError, UsageError


class PortInUseError(IceError):
    """Another program listens there."""


def checked_token(token: str | None) -> str:
    """Return the user's access token if it will do, or a random one if there is none."""
    if token is not None and not re.fullmatch(r"[\w.~-]{8,}", token, re.ASCII):
        raise UsageError("The token must be 8 or more letters, digits, or any of `-_.~`.")
    return token or secrets.token_urlsafe(24)


def is_token(given: str | None, token: str) -> bool:
    return secrets.compare_digest((given or "").encode(errors="replace"), token.encode())


def has_bearer(headers: Mapping[str, str], token: str) -> bool:
    """Return whether a request has `Authorization: Bearer TOKEN`."""
    scheme, _, given = headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and is_token(given.strip(), token)


def listen(host: str, port: int) -> socket.socket:
    """Return a listening socket. Port 0 is any free one."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise PortInUseError(
                f"Port {port} is in use. Choose another with --port, or any free one with --port 0."
            ) from None
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        raise IceError(
            f"Cannot listen on {host}:{port}: {cause}. Check --host and --port."
        ) from None
    # asyncio sets this only on sockets of its own making; without it a reply can wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(host: str, listener: socket.socket) -> str:
    """Return the address at which others reach a listener."""
    name = socket.gethostname() if host in ("0.0.0.0", "::", "") else host
    return f"http://{f'[{name}]' if ':' in name else name}:{listener.getsockname()[1]}"


def run_server(
    app: Any,
    listener: socket.socket,
    *,
    ready: Callable[[], object],
    stopping: threading.Event | None = None,
    grace: int = 2,
) -> None:
    """Serve an ASGI app until interrupted; then set `stopping`, and wait `grace` seconds."""
    import uvicorn

    stopped = stopping or threading.Event()
    thread = threading.get_ident()

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            # What is loaded by now stays, so the collector need not pause requests to look at it.
            gc.freeze()
            ready()  # Only now does an interrupt stop it cleanly.

        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            stopped.set()
            await super().shutdown(sockets)

    def is_worth_saying(record: logging.LogRecord) -> bool:
        # An address may hold the token, and a request dropped at the end is reported as a crash.
        return record.thread != thread or (record.levelno >= logging.ERROR and not stopped.is_set())

    config = uvicorn.Config(
        app, log_config=None, lifespan="off", ws="none", timeout_graceful_shutdown=grace
    )
    loggers = [logging.getLogger(f"uvicorn.{name}") for name in ("error", "access")]
    for logger in loggers:
        logger.addFilter(is_worth_saying)
    try:
        Server(config).run([listener])
    finally:
        gc.unfreeze()
        for logger in loggers:
            logger.removeFilter(is_worth_saying)
