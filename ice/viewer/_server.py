"""Serve the viewer until interrupted."""

import threading
from collections.abc import Callable
from pathlib import Path

from ice._hosting import PortInUseError, checked_token, listen, run_server, url_of
from ice.errors import IceError
from ice.store import Store, Viewer, leaving_note, running_viewer, standing_token


def serve(
    folder: Path, *, host: str, port: int, token: str | None, ready: Callable[[Viewer], object]
) -> None:
    """Serve the store in `folder`, and tell `ready` where. Port 0 is any free one."""
    from ice.viewer._app import create_app

    if token is not None:
        checked_token(token)
    with Store(folder) as store:
        store.runs(1)  # A store that cannot be read is better refused here than on the page.
    try:
        listener = listen(host, port)
    except PortInUseError:
        if (other := running_viewer(folder)) and other.url.endswith(f":{port}"):
            raise IceError(
                f"Port {port} is in use by a viewer of this store. Open {other.link()}, or choose"
                " another --port."
            ) from None
        raise
    with listener:
        url = url_of(host, listener)
        viewer = Viewer(url, token or standing_token(folder, url))
        stopping = threading.Event()
        app = create_app(folder, viewer, stopping)
        with leaving_note(folder, viewer):
            run_server(app, listener, ready=lambda: ready(viewer), stopping=stopping)
