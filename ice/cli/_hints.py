"""Tell the user where to look next: a command to run, or a page of the viewer."""

from pathlib import Path

from ice import settings
from ice._text import quoted
from ice.cli._output import say
from ice.store import Viewer, running_viewer, standing_token

VIEWER_HOST, VIEWER_PORT = "127.0.0.1", 8935


def command_line(words: str, **flags: str | list[str] | None) -> str:
    """Return an `ice` command that reads the store in use. A flag with no value is left out."""
    if (folder := settings.current().traces) != Path("traces").absolute():
        flags["traces"] = str(folder)
    for name, given in flags.items():
        values = given if isinstance(given, list) else [given]
        words += "".join(f" --{name} {quoted(value)}" for value in values if value)
    return f"ice {words}"


def announce(run: str) -> None:
    """Say how to look at a run."""
    announce_page("Trace", f"/traces/{run}")


def announce_page(title: str, path: str) -> None:
    """Print the link to a page of the viewer and, if none serves this store, how to start one."""
    folder = settings.current().traces
    if viewer := running_viewer(folder):
        say(f"{title}: {viewer.link(path)}")
    else:
        usual = f"http://{VIEWER_HOST}:{VIEWER_PORT}"
        link = Viewer(usual, standing_token(folder, usual)).link(path)
        say(f"{title}: {link} (start the viewer: {command_line('view')})")
