"""Keep the index of some documents fresh enough to search, without holding a search up."""

import asyncio
import contextlib
import functools
import math
import os
import re
import threading
import time
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING

from ice._async import in_daemon_thread, loop_local, queued
from ice._text import count
from ice.errors import SearchError
from ice.paper import SUFFIXES
from ice.search._documents import OTHER_TYPE, Documents
from ice.search._index import Index, Reading, storable
from ice.search._reading import outdated, read_changes
from ice.trace import notice

if TYPE_CHECKING:
    from ice.search._vectors import Embedding, Vectors

FIRST_SECONDS = 20.0
"""How long a search reads, and then how long it embeds, when the index has nothing yet."""
LATER_SECONDS = 3.0
FEW_FILES = 200
"""Up to this many are checked for changes at every search."""
REST_SECONDS = 0.001
"""More are left alone after a check for this long for each file, so checks cost little."""

_MANY = 1000
_NAMED = 5
_ASSET = re.compile(r".*\.(png|jpe?g|gif|svg|webp|ico|css|js|map|woff2?|ttf|eot)", re.IGNORECASE)

_waits = ContextVar("ice.search.waits", default=False)


class Collection:
    """What one process remembers of an index between searches."""

    def __init__(self, key: str, traces: Path) -> None:
        self.index = Index(key, traces)
        self.passages = 0
        self._renewing, self._loading = threading.Lock(), threading.Lock()
        self._rest_until = 0.0
        self._vectors: tuple[tuple[str, int], Vectors] | None = None
        self._said: set[str] = set()

    def renew(self, documents: Documents) -> None:
        """Read what has changed, for as long as a search can wait. It blocks."""
        with self._renewing:
            if time.monotonic() < self._rest_until and self.index.path.exists():
                return
            stamps, files = documents.stamps(), self.index.files()
            changed = outdated(stamps, files)
            while outdated(stamps, files) or len(files) != len(stamps):
                self._read(documents, stamps, _patience(_size(files)))
                if _size(files := self.index.files()):
                    break
                stamps = documents.stamps()
            self.passages = _size(files)
            require_text(documents, files)
            _report_unread(documents, files, changed)
            if waiting := outdated(stamps, files):
                self._say(_unfinished(documents, "read"))
            rest = REST_SECONDS * len(stamps) if len(stamps) > FEW_FILES and not waiting else 0
            self._rest_until = time.monotonic() + rest

    def _read(self, documents: Documents, stamps: dict[str, str], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        wait = seconds if seconds == math.inf else LATER_SECONDS
        with contextlib.suppress(TimeoutError), self.index.lock("read").acquire(wait):
            for _ in read_changes(documents, stamps, self.index):
                if time.monotonic() > deadline:
                    break

    async def vectors(self, documents: Documents, embedding: "Embedding") -> "Vectors":
        """Return the passages' vectors, having embedded for as long as a search can wait."""
        load = functools.partial(self._load, embedding.model)
        if len((vectors := await in_daemon_thread(load)).ids) >= self.passages:
            return vectors
        deadline = time.monotonic() + _patience(len(vectors.ids))
        if deadline == math.inf and self.passages - len(vectors.ids) > _MANY:
            self._say(f"The evaluation waits until all of {documents} is embedded.")
        with queued():
            async with loop_local(self.index.path, asyncio.Lock):
                # Where another process is at it, only an evaluation waits.
                while not await self._embed(embedding, deadline) and deadline == math.inf:
                    await asyncio.sleep(0.2)
        if len((vectors := await in_daemon_thread(load)).ids) < self.passages:
            self._say(_unfinished(documents, "embedded"))
        return vectors

    async def _embed(self, embedding: "Embedding", deadline: float) -> bool:
        with contextlib.suppress(TimeoutError), self.index.lock("embed").acquire(0):
            await embedding.store_missing(deadline=deadline)
            return True
        return False

    def _load(self, model: str) -> "Vectors":
        from ice.search._vectors import Vectors

        with self._loading:
            version = model, self.index.version()
            if self._vectors is None or self._vectors[0] != version:
                self._vectors = None  # Not two in memory at once.
                self._vectors = version, Vectors.load(self.index, model)
            return self._vectors[1]

    def _say(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            notice(message, warning=True)


def collection_of(documents: Documents, traces: Path) -> Collection:
    return _remembered(documents.key, traces, os.getpid())


@functools.lru_cache(maxsize=4)
def _remembered(key: str, traces: Path, process: int) -> Collection:
    """A fork must not share its parent's locks."""
    return Collection(key, traces)


def require_text(documents: Documents, files: dict[str, Reading]) -> None:
    """Documents with nothing to search must not pass for a search that found nothing."""
    if _size(files):
        return
    if lost := [file for file in files.values() if file.problem != OTHER_TYPE]:
        reasons = _listed(documents, [file for file in lost if file.problem])
        raise SearchError(f"The documents at {documents} hold no text. {reasons}", fatal=True)
    raise SearchError(
        f"{documents} holds no documents. Give files of these types: {', '.join(SUFFIXES)}.",
        fatal=True,
    )


@contextlib.contextmanager
def whole_index() -> Iterator[None]:
    """Make searches wait for all the documents, as the rows of an evaluation must."""
    token = _waits.set(True)
    try:
        yield
    finally:
        _waits.reset(token)


def _patience(ready: int) -> float:
    return math.inf if _waits.get() else LATER_SECONDS if ready else FIRST_SECONDS


def _size(files: dict[str, Reading]) -> int:
    return sum(file.earlier for file in files.values())


def _report_unread(documents: Documents, files: dict[str, Reading], changed: list[str]) -> None:
    """Warn when a document has just failed to be read, and not again until it changes."""
    lost = {name: file for name, file in files.items() if file.problem}
    if any(name in lost and not _ASSET.fullmatch(name) for name in changed):
        listed = _listed(documents, list(lost.values()))
        notice(f"Not read, or not in full: {count(len(lost), 'file')}. {listed}", warning=True)


def _listed(documents: Documents, lost: list[Reading]) -> str:
    wanted = (file for file in lost if not _ASSET.fullmatch(file.name))
    first = sorted(wanted, key=lambda file: file.problem == OTHER_TYPE)[:_NAMED]
    named = " ".join(f"{storable(documents.cited(f.name))} {f.problem}." for f in first)
    return named + (f" `ice index {documents}` names them all." if len(lost) > len(first) else "")


def _unfinished(documents: Documents, done: str) -> str:
    return (
        f"Not all of {documents} has been {done} yet, so this searched what is ready. Each search"
        f" does a little more, and `ice index {documents}` does the rest."
    )
