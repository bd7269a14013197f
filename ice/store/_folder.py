"""Keep a store's folder its owner's alone and out of git, and write files whole."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from ice.errors import IceError

SHARED = "shared"
"""While a file of this name is in the folder, permissions are left as the owner set them."""

_IGNORE = ".gitignore"
_OURS: tuple[str, ...] = ("ice.db*", "cache.db*", "indexes", "processes", "locks")
_OURS += ("viewer.json", "viewer.secret", "repl_history", "tunings")


def make_folder(traces: Path, part: str = "") -> Path:
    """Return the store's folder, or a folder within it, having made it private."""
    traces.mkdir(0o700, parents=True, exist_ok=True)
    (traces / part).mkdir(exist_ok=True)
    keep_private(traces)
    return traces / part


def keep_private(traces: Path) -> None:
    """Take away other users' access. A folder that holds other things too is not ours to close."""
    with contextlib.suppress(OSError):  # It is another user's, or read-only.
        ours = [path for pattern in _OURS for path in traces.glob(pattern)]
        others = set(traces.iterdir()) - {*ours, traces / _IGNORE, traces / SHARED}
        is_ours = not (others or traces.samefile("."))
        if not (traces / SHARED).is_file():
            for path in [traces, *ours] if is_ours else ours:
                _tighten(path)
        with (traces / _IGNORE).open("x") as file:
            file.write("*\n" if is_ours else "".join(f"/{pattern}\n" for pattern in _OURS))


@contextlib.contextmanager
def replacing(
    path: Path, encoding: str = "utf-8", cure: str = "Choose another file."
) -> Iterator[TextIO]:
    """Yield a file to write, which takes the place of `path` only if the block succeeds."""
    partial = path.parent / f".{path.name}.{os.getpid()}"
    try:
        with partial.open("w", encoding=encoding, errors="backslashreplace", newline="") as file:
            yield file
        partial.replace(path)
    except OSError as error:
        raise IceError(f"Cannot write {path}: {error.strerror}. {cure}") from error
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def holds_other_than(path: Path, start: bytes) -> bool:
    """Say whether something is at `path` whose `start` does not match this pattern."""
    try:
        if not path.is_file():  # A device or a pipe reads as empty, or never.
            return path.exists()
        with path.open("rb") as file:
            return bool(head := file.read(4096)) and not re.match(start, head, re.DOTALL)
    except OSError as error:
        raise IceError(f"Cannot write {path}: {error.strerror}. Choose another file.") from error


def _tighten(path: Path) -> None:
    with contextlib.suppress(OSError):
        if (mode := path.stat().st_mode) & 0o077:
            path.chmod(mode & 0o700)
