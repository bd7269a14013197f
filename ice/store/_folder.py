"""Keep a store's folder its owner's alone and out of git, and write files whole."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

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
def replacing(path: Path) -> Iterator[Path]:
    """Yield a file to write, which takes the place of `path` only if the block succeeds."""
    partial = path.parent / f".{path.name}.{os.getpid()}"
    try:
        yield partial
        partial.replace(path)
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def _tighten(path: Path) -> None:
    with contextlib.suppress(OSError):
        if (mode := path.stat().st_mode) & 0o077:
            path.chmod(mode & 0o700)
