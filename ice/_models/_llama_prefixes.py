"""What the embedded model has read, kept on disk so that no process has to read it again.

Each prefix is two files: the engine's state, and a note of its tokens and checksum. The note is
written last, and a name is never used twice, so processes need no lock.
"""

import contextlib
import json
import os
import secrets
import shutil
import time
import zlib
from dataclasses import dataclass
from pathlib import Path

from ice import settings
from ice._models._exact import Tokens, shared_length

MOST_BYTES = 2 * 10**9


@dataclass
class Prefix:
    state: Path
    tokens: Tokens
    checksum: int
    checked: bool = False


class Prefixes:
    """The prefixes in `folder` that were read by the weights and the engine that `key` names."""

    def __init__(self, folder: Path, key: str) -> None:
        self._folder, self._key = folder, key
        self._known: dict[Path, Prefix | None] = {}

    def nearest(self, tokens: Tokens) -> tuple[Prefix | None, int]:
        """Return the prefix that shares most with `tokens`, and how many it shares."""
        notes = self._folder.glob(f"{self._key}-*.json")
        self._known = {note: self._known.get(note) or _read_note(note) for note in notes}
        found = [(p, shared_length(p.tokens, tokens)) for p in self._known.values() if p]
        return max(found, key=lambda pair: (pair[1], -len(pair[0].tokens)), default=(None, 0))

    def use(self, prefix: Prefix) -> bool:
        """Mark a prefix as used. If it is damaged, delete it and return False."""
        with contextlib.suppress(OSError):
            if prefix.checked or _checksum(prefix.state) == prefix.checksum:
                prefix.checked = True
                os.utime(prefix.state)
                return True
        _delete(prefix.state)
        return False

    def new_state(self) -> Path | None:
        """Return an empty file for the engine to fill, unless the disk is short of room."""
        state = self._folder / f"{self._key}-{secrets.token_hex(8)}.state"
        with contextlib.suppress(OSError):
            if shutil.disk_usage(self._folder).free > MOST_BYTES:
                state.touch(0o600)
                return state
        return None

    def keep(self, state: Path, tokens: Tokens) -> None:
        """List a state that has been written, and delete the least used to make room for it."""
        note = state.with_suffix(".json")
        with contextlib.suppress(OSError):
            prefix = Prefix(state, tokens, _checksum(state), checked=True)
            note.touch(0o600)
            note.write_text(json.dumps([tokens, prefix.checksum]))
            self._known[note] = prefix
        room = MOST_BYTES
        for file, facts in _states(self._folder):
            if (room := room - facts.st_size) < 0:
                _delete(file)


def private_folder() -> Path | None:
    """Return the folder for prefixes, if this user can have one that nobody else can read."""
    folder = _folder()
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.R_OK | os.W_OK) else None


def forget_prefixes(older_than: float | None = None) -> int:
    """Delete the prefixes, or those unused for so many seconds. Return the bytes freed."""
    latest = time.time() - (older_than or 0)
    old = {file: facts.st_size for file, facts in _states(_folder()) if facts.st_mtime <= latest}
    for file in old:
        _delete(file)
    return sum(old.values())


def _folder() -> Path:
    from huggingface_hub import constants

    usual = Path(constants.HF_ASSETS_CACHE) / "ice-recipes" / "prefixes"
    return Path(settings.variable("ICE_PREFIXES") or usual).expanduser().absolute()


def _states(folder: Path) -> list[tuple[Path, os.stat_result]]:
    """List every model's states, the last used first."""
    found = []
    for file in folder.glob(f"{'?' * 32}-{'?' * 16}.state"):
        with contextlib.suppress(OSError):  # Another process may have deleted it.
            found.append((file, file.stat()))
    return sorted(found, key=lambda pair: pair[1].st_mtime, reverse=True)


def _read_note(note: Path) -> Prefix | None:
    try:
        tokens, checksum = json.loads(note.read_bytes())
        return Prefix(note.with_suffix(".state"), tuple(tokens), checksum)
    except (OSError, ValueError, TypeError):
        return None


def _checksum(state: Path) -> int:
    checksum = 0
    with state.open("rb") as file:
        while block := file.read(2**20):
            checksum = zlib.crc32(block, checksum)
    return checksum


def _delete(state: Path) -> None:
    for file in (state.with_suffix(".json"), state):
        with contextlib.suppress(OSError):
            file.unlink()
