"""One collection's passages, words and vectors, in a SQLite file beside the store."""

import contextlib
import json
import os
import secrets
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ice._values import digest, known_keys, without_secrets
from ice.errors import SearchError
from ice.search._passages import Passage
from ice.search._words import terms
from ice.store import make_folder

if TYPE_CHECKING:
    from filelock import BaseFileLock

COMMON = 5000
"""A term in more passages than this says little, and scoring it would cost the most."""

_FORMAT = 7
_SCHEMA = """
PRAGMA journal_mode = WAL;
-- A name is bytes, since it may not be UTF-8. A file is `whole` once it has been read to its end.
CREATE TABLE files (name BLOB PRIMARY KEY, stamp TEXT, passages INT, whole INT, problem TEXT);
CREATE TABLE passages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, file BLOB, key TEXT, title TEXT, text TEXT, place TEXT
);
CREATE INDEX passages_by_file ON passages (file);
CREATE VIRTUAL TABLE words USING fts5(terms, tokenize = 'ascii');
-- The key is a hash of the passage, so an edit to a file costs only the passages that it changes.
CREATE TABLE vectors (model TEXT, key TEXT, vector BLOB, UNIQUE (model, key));
"""
_UNEMBEDDED = """FROM passages WHERE NOT EXISTS (
    SELECT 1 FROM vectors WHERE model = ? AND key = passages.key
)"""


@dataclass
class Reading:
    """A run of a file's passages, after the `earlier` ones that the index has."""

    name: str
    stamp: str
    earlier: int
    passages: list[Passage] = field(default_factory=list)
    whole: bool = False
    problem: str | None = None


class Stored(NamedTuple):
    id: int
    file: bytes
    key: str
    title: str
    text: str
    place: str


def storable(text: str) -> str:
    """Mask keys, and replace what UTF-8 cannot hold: half an emoji, or a stray byte in a name."""
    return str(without_secrets(text.encode(errors="replace").decode()))


class Index:
    """Its methods block. It keeps no file open, and any number of processes may share one."""

    def __init__(self, key: str, traces: Path) -> None:
        self._traces = traces
        self.path = traces / "indexes" / f"{digest(_FORMAT, key)}.db"

    def lock(self, job: str) -> "BaseFileLock":
        """Return the lock that keeps two processes from doing the same job."""
        from filelock import FileLock

        return FileLock(self.path.with_suffix(f".{job}.lock"), mode=0o600, thread_local=False)

    def version(self) -> int:
        """Return a number that changes with every write."""
        with self._open() as db:
            return int(db.execute("PRAGMA user_version").fetchone()[0])

    def files(self) -> dict[str, Reading]:
        """Return how far each file has been read."""
        with self._open() as db:
            return {
                os.fsdecode(name): Reading(os.fsdecode(name), stamp, count, [], whole, problem)
                for name, stamp, count, whole, problem in db.execute("SELECT * FROM files")
            }

    def write(self, readings: Sequence[Reading]) -> None:
        known_keys()
        with self._writing() as db:
            for reading in readings:
                name, count = os.fsencode(reading.name), reading.earlier + len(reading.passages)
                if not reading.earlier:
                    _forget(db, name)
                for passage in reading.passages:
                    title, text, place = map(storable, passage)
                    added = db.execute(
                        "INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?)",
                        (name, digest(title, text), title, text, place),
                    )
                    db.execute(
                        "INSERT INTO words (rowid, terms) VALUES (?, ?)",
                        (added.lastrowid, terms(f"{title}\n{text}")),
                    )
                problem = reading.problem and storable(reading.problem)
                db.execute(
                    "REPLACE INTO files VALUES (?, ?, ?, ?, ?)",
                    (name, reading.stamp, count, reading.whole, problem),
                )

    def forget(self, names: Iterable[str]) -> None:
        with self._writing() as db:
            for name in names:
                _forget(db, os.fsencode(name))

    def drop_unused_vectors(self) -> None:
        with self._writing() as db:
            db.execute("DELETE FROM vectors WHERE key NOT IN (SELECT key FROM passages)")

    def matching(self, wanted: Sequence[str], count: int) -> dict[int, float]:
        """Return the BM25 scores of the best passages, by their ids."""
        # Quoted, so that AND and NEAR in a question are only words.
        quoted = [f'"{term}"' for term in wanted]
        with self._open() as db:
            nth = "SELECT 1 FROM words(?) LIMIT 1 OFFSET ?"
            common = [term for term in quoted if db.execute(nth, (term, COMMON)).fetchone()]
            rare = [term for term in quoted if term not in common]
            best = "SELECT rowid, -rank FROM words(?) ORDER BY rank LIMIT ?"
            for some in filter(None, (rare, common)):
                if found := dict(db.execute(best, (" OR ".join(some), count))):
                    return found
        return {}

    def passages(self, ids: Iterable[int]) -> list[Stored]:
        with self._open() as db:
            query = "SELECT * FROM passages WHERE id IN (SELECT value FROM json_each(?))"
            return [Stored(*row) for row in db.execute(query, (json.dumps(list(ids)),))]

    def unembedded(self, model: str, after: int, count: int) -> list[Stored]:
        with self._open() as db:
            query = f"SELECT * {_UNEMBEDDED} AND id > ? ORDER BY id LIMIT ?"
            return [Stored(*row) for row in db.execute(query, (model, after, count))]

    def count_unembedded(self, model: str) -> int:
        with self._open() as db:
            return int(db.execute(f"SELECT count(*) {_UNEMBEDDED}", (model,)).fetchone()[0])

    def vectors(self, model: str) -> Iterator[tuple[int, bytes]]:
        """Yield the id and the vector of each passage that has one."""
        with self._open() as db:
            yield from db.execute(
                "SELECT id, vector FROM passages CROSS JOIN vectors USING (key) WHERE model = ?"
                " ORDER BY id",
                (model,),
            )

    def keep(self, model: str, vectors: dict[str, bytes]) -> None:
        with self._writing() as db:
            rows = ((model, key, vector) for key, vector in vectors.items())
            db.executemany("REPLACE INTO vectors VALUES (?, ?, ?)", rows)

    @contextlib.contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._open() as db, db:
            db.execute("PRAGMA synchronous = NORMAL")
            db.execute("BEGIN IMMEDIATE")
            yield db
            db.execute(f"PRAGMA user_version = {secrets.randbits(31)}")

    @contextlib.contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            if not self.path.exists():
                self._create()
            db = sqlite3.connect(self.path, timeout=120, isolation_level=None)
            with contextlib.closing(db):
                yield db
        except (sqlite3.Error, OSError) as error:
            raise SearchError(
                f"The index {self.path} failed: {error}. Check the free disk space and its"
                " permissions, or delete it.",
                fatal=True,
            ) from None

    def _create(self) -> None:
        make_folder(self._traces, "indexes")
        with self.lock("create"):
            if self.path.exists():
                return
            for left_over in (".partial", ".partial-wal", ".db-wal", ".db-shm"):
                self.path.with_suffix(left_over).unlink(missing_ok=True)
            (partial := self.path.with_suffix(".partial")).touch(0o600)
            with contextlib.closing(sqlite3.connect(partial)) as db:
                db.executescript(_SCHEMA)
            partial.replace(self.path)


def _forget(db: sqlite3.Connection, name: bytes) -> None:
    if db.execute("DELETE FROM files WHERE name = ?", (name,)).rowcount:
        ids = db.execute("SELECT id FROM passages WHERE file = ?", (name,)).fetchall()
        db.executemany("DELETE FROM words WHERE rowid = ?", ids)
        db.execute("DELETE FROM passages WHERE file = ?", (name,))
