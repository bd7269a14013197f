"""`ice serve`"""

import logging
import signal
import sys
from typing import Annotated

from typer import Option

from ice import settings
from ice._hosting import checked_token, listen, run_server, url_of
from ice._loading import load_recipe
from ice.cli._flags import RECIPE, pairs, with_settings
from ice.cli._loop import run_async
from ice.cli._output import printing_aside, say
from ice.serving import Service, create_app, serve_stdio

GRACE_SECONDS = 300


@with_settings()
def command(
    recipe: Annotated[str, RECIPE],
    port: Annotated[int, Option(min=0, max=65535, help="0 is any free port.")] = 8936,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    token: Annotated[
        str | None, Option(help="The access token [ICE_SERVE_TOKEN, or a random one].")
    ] = None,
    arg: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="Give every run this argument. No client can set it."),
    ] = None,
    max_running: Annotated[int, Option(min=1, help="Runs at once.")] = 32,
    max_waiting: Annotated[int, Option(min=0, help="Requests that may wait for those.")] = 128,
    stdio: Annotated[
        bool, Option("--stdio", help="Be an MCP server on standard input and output, with no port.")
    ] = False,
) -> None:
    """Serve a recipe: as JSON, as an OpenAI-compatible model, and as an MCP tool."""
    with printing_aside():  # With --stdio, it holds the protocol alone.
        function = load_recipe(recipe)
    args = pairs("--arg", arg)
    logging.getLogger("ice").setLevel(logging.WARNING)  # Each run keeps its own notices.
    if stdio:
        run_async(serve_stdio(Service(function, args, max_running, max_waiting)))
        return
    given = settings.variable("ICE_SERVE_TOKEN") if token is None else token
    token = checked_token(given)
    app = create_app(
        function, token=token, args=args, max_running=max_running, max_waiting=max_waiting
    )
    with listen(host, port) as listener:

        def ready() -> None:
            made = "" if given else f"\nToken: {token}"
            say(f"Serving {function.__name__} at {url_of(host, listener)} (Ctrl-C stops it){made}")

        # The server takes the signal first, and passes it on once its requests have finished.
        signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
        run_server(app, listener, ready=ready, grace=GRACE_SECONDS)
