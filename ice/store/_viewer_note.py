"""What a viewer keeps in a store's folder, so that a run can print a link that opens it.

Both files hold what lets a reader in, so they are their owner's alone, even in a shared store.
"""

import contextlib
import hmac
import json
import os
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ice.store._folder import make_folder
from ice.store._liveness import Presence, is_alive

_NOTE, _SECRET = "viewer.json", "viewer.secret"
_TICKET_SECONDS = 300


class Viewer(NamedTuple):
    """A viewer's address and access token."""

    url: str
    token: str

    def link(self, path: str = "/") -> str:
        return f"{self.url}{path}{'&' if '?' in path else '?'}token={self.token}"

    def passing_link(self, path: str = "/") -> str:
        """Return a link that opens once, since other users can read a browser's command line."""
        return f"{self.url}{path}?token={self._ticket(time.time_ns())}"

    def accepts(self, ticket: str) -> bool:
        """Return whether `passing_link` made this ticket, and lately."""
        issued = ticket.partition(".")[0]
        if not (ticket.isascii() and issued.isdigit() and len(issued) < 20):
            return False
        is_recent = time.time_ns() - int(issued) < _TICKET_SECONDS * 1e9
        return is_recent and hmac.compare_digest(ticket, self._ticket(int(issued)))

    def _ticket(self, issued: int) -> str:
        return f"{issued}.{_sign(self.token, str(issued))}"


def standing_token(folder: Path, url: str) -> str:
    """Return the token of this store's viewer at `url`, which outlasts a restart of it."""
    secret = os.urandom(32).hex()
    with contextlib.suppress(OSError):
        _write_private(folder / _SECRET, secret)
    with contextlib.suppress(OSError, ValueError):
        secret = _read_private(folder / _SECRET) or secret
    return _sign(secret, url)


@contextlib.contextmanager
def leaving_note(folder: Path, viewer: Viewer) -> Iterator[None]:
    """Say that this process serves the store."""
    presence = Presence(folder)
    # A store that can only be read is still worth viewing.
    with contextlib.suppress(OSError, sqlite3.Error):
        (folder / _NOTE).unlink(missing_ok=True)
        _write_private(folder / _NOTE, json.dumps(viewer._asdict() | {"process": presence.name}))
        presence.hold()
    try:
        yield
    finally:
        presence.release()
        if running_viewer(folder) is None:  # Else a later viewer has left its own.
            with contextlib.suppress(OSError):
                (folder / _NOTE).unlink()


def running_viewer(folder: Path) -> Viewer | None:
    """Return the viewer that this user has open on the store, if there is one."""
    try:
        note = json.loads(_read_private(folder / _NOTE))
        found = Viewer(str(note["url"]), str(note["token"]))
        return found if is_alive(folder, str(note["process"])) else None
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _sign(secret: str, text: str) -> str:
    return hmac.new(secret.encode(), text.encode(), "sha256").hexdigest()[:32]


def _write_private(path: Path, text: str) -> None:
    make_folder(path.parent)
    with open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(text)


def _read_private(path: Path) -> str:
    """Return a file's text, or nothing if another user could have read or written it."""
    with path.open() as file:
        status = os.fstat(file.fileno())
        is_private = os.name == "nt" or (status.st_uid == os.getuid() and not status.st_mode & 0o77)
        return file.read() if is_private else ""
