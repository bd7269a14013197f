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
        self._said: dict[str, str] = {}

    def renew(self, documents: Documents) -> None:
        """Read what has changed, for as long as a search can wait. It blocks."""
        with self._renewing:
            if time.monotonic() < self._rest_until and self.index.path.exists():
                return
            stamps, files = documents.stamps(), self.index.files()
            while outdated(stamps, files) or len(files) != len(stamps):
                self._read(documents, stamps, _patience(_size(files)))
                if _size(files := self.index.files()):
                    break
                stamps = documents.stamps()
            self.passages = _size(files)
            require_text(documents, files)
            self._report(documents, files, waiting := len(outdated(stamps, files)))
            rest = REST_SECONDS * len(stamps) if len(stamps) > FEW_FILES and not waiting else 0
            self._rest_until = time.monotonic() + rest

    def _read(self, documents: Documents, stamps: dict[str, str], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        wait = seconds if seconds == math.inf else LATER_SECONDS
        with contextlib.suppress(TimeoutError), self.index.lock("read").acquire(wait):
            for _ in read_changes(documents, stamps, self.index):
                if time.monotonic() > deadline:
                    break

    def _report(self, documents: Documents, files: dict[str, Reading], waiting: int) -> None:
        lost = [f for f in files.values() if f.problem and not _ASSET.fullmatch(f.name)]
        if lost:
            count = f"Not read, or not in full: {len(lost):,} of {len(files):,} files."
            self._say("lost", f"{count} {_listed(documents, lost)}")
        if waiting:
            self._say("waiting", _unfinished(documents, "read"))

    async def vectors(self, documents: Documents, embedding: "Embedding") -> "Vectors":
        """Return the passages' vectors, having embedded for as long as a search can wait."""
        load = functools.partial(self._load, embedding.model)
        if len((vectors := await in_daemon_thread(load)).ids) >= self.passages:
            return vectors
        deadline = time.monotonic() + _patience(len(vectors.ids))
        if deadline == math.inf and self.passages - len(vectors.ids) > _MANY:
            self._say("waits", f"The evaluation waits until all of {documents} is embedded.")
        with queued():
            async with loop_local(self.index.path, asyncio.Lock):
                # Where another process is at it, only an evaluation waits.
                while not await self._embed(embedding, deadline) and deadline == math.inf:
                    await asyncio.sleep(0.2)
        if len((vectors := await in_daemon_thread(load)).ids) < self.passages:
            self._say("embedding", _unfinished(documents, "embedded"))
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

    def _say(self, topic: str, message: str) -> None:
        if self._said.get(topic) != message:
            self._said[topic] = message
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


def _listed(documents: Documents, lost: list[Reading]) -> str:
    first = sorted(lost, key=lambda file: file.problem == OTHER_TYPE)[:_NAMED]
    named = " ".join(f"{storable(documents.cited(f.name))} {f.problem}." for f in first)
    return named + (f" `ice index {documents}` names them all." if len(lost) > _NAMED else "")


def _unfinished(documents: Documents, done: str) -> str:
    return (
        f"Not all of {documents} has been {done} yet, so this searched what is ready. Each search"
        f" does a little more, and `ice index {documents}` does the rest."
    )
