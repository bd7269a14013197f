"""The note that a viewer leaves in a store's folder, so that a run can print a link to it."""

import contextlib
import json
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from ice.store._liveness import Presence, is_alive

__all__ = ["leaving_note", "viewer_url"]

_NOTE = "viewer.json"


@contextlib.contextmanager
def leaving_note(folder: Path, url: str) -> Iterator[None]:
    """Say that this process serves the store at `url`."""
    presence = Presence(folder)
    # A store that can only be read is still worth viewing.
    with contextlib.suppress(OSError, sqlite3.Error):
        folder.mkdir(parents=True, exist_ok=True)
        presence.hold()
        (folder / _NOTE).write_text(json.dumps({"url": url, "process": presence.name}))
    try:
        yield
    finally:
        presence.release()
        if viewer_url(folder) is None:  # Else a later viewer has left its own.
            with contextlib.suppress(OSError):
                (folder / _NOTE).unlink()


def viewer_url(folder: Path) -> str | None:
    """Return the address of the viewer that serves the store, if one does."""
    try:
        note = json.loads((folder / _NOTE).read_bytes())
        return str(note["url"]) if is_alive(folder, str(note["process"])) else None
    except (OSError, ValueError, LookupError, TypeError):
        return None
