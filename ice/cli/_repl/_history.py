"""Earlier input, kept between sessions without its keys."""

import contextlib
from pathlib import Path

from prompt_toolkit.history import FileHistory, History, InMemoryHistory

from ice import settings
from ice._values import known_keys, scrub
from ice.store import make_folder


class SavedHistory(FileHistory):
    """A failure to write is ignored, since a full disk must not end the session."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._path = path
        self._keys = known_keys()

    def store_string(self, string: str) -> None:
        with contextlib.suppress(OSError):
            super().store_string(scrub(string))

    def mask_new_keys(self) -> None:
        """Text is often known to be a key only later, once it has been put in `os.environ`."""
        if (keys := known_keys()) is not self._keys:
            self._keys = keys
            with contextlib.suppress(OSError):
                saved = self._path.read_bytes().decode(errors="replace")
                if (masked := scrub(saved)) != saved:
                    self._path.write_bytes(masked.encode())


def open_history() -> History:
    now = settings.current()
    if now.trace:
        with contextlib.suppress(OSError):
            path = make_folder(now.traces) / "repl_history"
            path.touch(mode=0o600)
            return SavedHistory(path)
    return InMemoryHistory()
