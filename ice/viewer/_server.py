"""Listen on a port, and serve the viewer until interrupted."""

import errno
import logging
import os
import re
import secrets
import socket
from collections.abc import Callable
from pathlib import Path

from ice.errors import IceError, UsageError
from ice.store import Store, leaving_note, viewer_url


def serve(
    folder: Path, *, host: str, port: int, token: str | None, ready: Callable[[str], object]
) -> None:
    """Serve the store in `folder`, giving `ready` the link to open. Port 0 is any free one.

    Beyond loopback there is always an access token: a random one, unless it is given.
    """
    import uvicorn

    from ice.viewer._app import create_app
    from ice.viewer._guard import is_loopback

    if token is not None and not re.fullmatch(r"[\w.~-]{8,}", token, re.ASCII):
        raise UsageError("The token must be 8 or more letters, digits, or any of `-_.~`.")
    token = token or (None if is_loopback(host) else secrets.token_urlsafe(24))
    with Store(folder) as store:
        store.runs(1)  # A store that cannot be read is better refused here than on the page.
    with _listen(folder, host, port) as listener:
        name = socket.gethostname() if host in ("0.0.0.0", "::", "") else host
        url = f"http://{f'[{name}]' if ':' in name else name}:{listener.getsockname()[1]}"
        app = create_app(folder, token=token, stopping=lambda: server.should_exit)

        class Server(uvicorn.Server):
            async def startup(self, sockets: list[socket.socket] | None = None) -> None:
                # Only now does an interrupt stop it cleanly.
                await super().startup(sockets)
                ready(f"{url}/?token={token}" if token else url)

            async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
                # A request that is still going is dropped, which uvicorn reports as a crash.
                logging.getLogger("uvicorn.error").setLevel(logging.CRITICAL)
                await super().shutdown(sockets)

        server: Server = Server(
            uvicorn.Config(
                app, log_level="error", lifespan="off", ws="none", timeout_graceful_shutdown=2
            )
        )
        with leaving_note(folder, url):
            server.run([listener])


def _listen(folder: Path, host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
            raise IceError(
                f"Cannot listen on {host}:{port}: {cause}. Check --host and --port."
            ) from None
        if (url := viewer_url(folder)) and url.endswith(f":{port}"):
            raise IceError(
                f"Port {port} is in use by a viewer of this store. Open {url}, or choose"
                " another --port."
            ) from None
        raise IceError(
            f"Port {port} is in use. Choose another with --port, or any free one with --port 0."
        ) from None
    # asyncio sets this only on sockets of its own making; without it a reply can wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
