"""Run a recipe for a command, and print its result and where its trace is."""

import atexit
import contextlib
import signal
import sys
import threading
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from ice import settings
from ice.cli._hints import VIEWER_PORT, announce
from ice.cli._loop import run_async
from ice.cli._output import details_of, print_json, print_result, say
from ice.errors import IceError, UsageError
from ice.store import Viewer, running_viewer
from ice.trace import Recording


def run_recipe(
    function: Callable[..., Awaitable[Any]], args: Mapping[str, Any], *, view: bool, json: bool
) -> None:
    """Run a recipe, and print its result. `view` shows the run in the browser."""
    viewer = start_viewer() if view else None
    recording = Recording(function, args)
    if viewer:
        open_browser(viewer.passing_link(f"/traces/{recording.run.id}"))

    async def record() -> Any:
        try:
            return await recording.execute()
        finally:
            await recording.save()
            if recording.stored:
                announce(recording.run.id)

    result = run_async(record())
    if json:
        details = details_of(result)
        print_json(
            {"run": recording.run.id if recording.stored else None, "result": result, **details}
        )
    else:
        print_result(result)


def start_viewer() -> Viewer:
    """Return this store's viewer. One started here lasts until Ctrl-C."""
    import subprocess

    from ice.viewer import ICE_COMMAND

    now = settings.current()
    if not now.trace:
        raise UsageError("--view shows the stored run, so it cannot go with --no-trace.")
    if viewer := running_viewer(now.traces):
        return viewer
    # A process of its own, so that a recipe which hogs the interpreter does not freeze the page.
    command = [*ICE_COMMAND, "view", "--traces", str(now.traces)]
    for port in (VIEWER_PORT, 0):
        child = subprocess.Popen(
            [*command, f"--port={port}"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
        assert child.stderr
        with child.stderr:
            said = next((line for line in child.stderr if line.startswith(("Viewer", "Error"))), "")
        if said.startswith("Viewer") and (viewer := running_viewer(now.traces)):
            break
        child.kill()
        child.wait()
    else:
        reason = said.removeprefix("Error: ").strip() or "`ice view` will say why."
        raise IceError(f"The viewer did not start. {reason}")

    @atexit.register
    def keep_serving() -> None:
        with contextlib.suppress(KeyboardInterrupt):
            signal.signal(signal.SIGTERM, signal.default_int_handler)  # Or the viewer outlives us.
            sys.stdout.flush()
            time.sleep(0.3)  # If Ctrl-C ended the run, it is ending the viewer too.
            if running_viewer(now.traces):
                say(said.strip())
            child.wait()
        child.terminate()
        child.wait()

    return viewer


def open_browser(link: str) -> None:
    """Open a link without waiting: some browsers return only when they are closed."""
    import webbrowser

    threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
