"""`ice view`"""

import signal
from typing import Annotated

from typer import Option

from ice import settings
from ice.cli._flags import with_settings
from ice.cli._hints import VIEWER_HOST, VIEWER_PORT
from ice.cli._output import say
from ice.cli._running import open_browser
from ice.store import Viewer
from ice.viewer import serve


@with_settings("traces")
def command(
    port: Annotated[int, Option(min=0, max=65535, help="0 is any free port.")] = VIEWER_PORT,
    host: Annotated[str, Option(help="The address to listen on.")] = VIEWER_HOST,
    token: Annotated[
        str | None,
        Option(envvar="ICE_VIEW_TOKEN", help="The access token [the store's own]."),
    ] = None,
    browser: Annotated[bool, Option("--open", help="Open the browser.")] = False,
) -> None:
    """Browse runs and evaluations, live, in a web page."""
    folder = settings.current().traces

    def ready(viewer: Viewer) -> None:
        say(f"Viewer: {viewer.link()} (Ctrl-C stops it)")
        if browser:
            open_browser(viewer.passing_link())

    # Stopped like Ctrl-C, so that it ends its forks and takes its note away.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    serve(folder, host=host, port=port, token=token, ready=ready)
