"""Keep a store's folder its owner's alone, and out of git."""

import contextlib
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


def _tighten(path: Path) -> None:
    with contextlib.suppress(OSError):
        if (mode := path.stat().st_mode) & 0o077:
            path.chmod(mode & 0o700)
