"""A full-text index of local documents, kept beside the store and refreshed file by file."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ice._values import digest
from ice.errors import SearchError
from ice.search._documents import SUFFIXES, passages
from ice.search._hit import Hit
from ice.search._words import keywords

_FORMAT = 3

_SCHEMA = """
CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, stamp TEXT, first INTEGER, last INTEGER);
CREATE VIRTUAL TABLE IF NOT EXISTS passages USING fts5(
    title, text, source UNINDEXED, tokenize = 'porter unicode61 remove_diacritics 2'
);
-- The key is a hash of the model and the text.
CREATE TABLE IF NOT EXISTS vectors (passage INTEGER, key TEXT, vector BLOB, UNIQUE (passage, key));
"""


@dataclass
class Candidate:
    """A passage that may be a hit, with its BM25 score and any embedding that the index has."""

    id: int
    hit: Hit
    words: float
    vector: bytes | None = None

    @property
    def text(self) -> str:
        return f"{self.hit.title}. {self.hit.text}"


class PassageIndex:
    """The index of the documents under `root`. Its methods block."""

    def __init__(self, root: Path, store: Path) -> None:
        self._root = root
        self._path = store / "indexes" / f"{digest(_FORMAT, str(root), str(root.absolute()))}.db"

    def candidates(self, query: str, count: int, model: str = "", few: int = 0) -> list[Candidate]:
        """Return the best `count` passages by BM25 or, where there are only `few`, all."""
        # Quoted, so that AND, NEAR and * in a question are only words.
        match = " OR ".join(f'"{word}"' for word in keywords(query)) or '""'
        with self._explained():
            stamps = _stamps(self._root)
        with self._open() as index:
            _refresh(index, stamps)
            [total] = index.execute("SELECT sum(last - first + 1) FROM files").fetchone()
            if not total:
                raise SearchError(
                    f"The documents at {self._root} hold no text. Give some that do.", fatal=True
                )
            columns = "SELECT rowid, title, text, source"
            rows = index.execute(
                f"{columns}, -rank FROM passages(?) ORDER BY rank LIMIT ?",
                (match, -1 if total <= few else count),
            ).fetchall()
            if total <= few:
                rows += index.execute(f"{columns}, 0.0 FROM passages")
            found: dict[int, Candidate] = {}
            for number, title, text, source, score in rows:
                found.setdefault(number, Candidate(number, Hit(title, text, source), score))
            for candidate in found.values() if model else ():
                [candidate.vector] = index.execute(
                    "SELECT vector FROM vectors WHERE passage = ? AND key = ?",
                    (candidate.id, digest(model, candidate.text)),
                ).fetchone() or [None]
            return list(found.values())

    def keep(self, model: str, embedded: list[Candidate]) -> None:
        """Store embeddings, so that each passage is embedded once."""
        if rows := [(each.id, digest(model, each.text), each.vector) for each in embedded]:
            with self._open() as index, index:
                index.execute("BEGIN IMMEDIATE")
                index.executemany("REPLACE INTO vectors VALUES (?, ?, ?)", rows)

    @contextlib.contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        with self._explained():
            self._path.parent.mkdir(parents=True, exist_ok=True)
            index = sqlite3.connect(self._path, timeout=600, isolation_level=None)
            with contextlib.closing(index):
                index.executescript(_SCHEMA)
                yield index

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise SearchError(
                f"Cannot search {self._root}: {error}. Check its permissions.", fatal=True
            ) from None
        except MemoryError:
            raise SearchError(
                f"A document in {self._root} does not fit in memory. Split the largest.", fatal=True
            ) from None
        except sqlite3.Error as error:
            raise SearchError(
                f"The index {self._path} failed: {error}. Delete it.", fatal=True
            ) from None


def _stamps(root: Path) -> dict[bytes, str]:
    """Return the size and time of each file, by its name: as bytes, since it may not be UTF-8."""
    if not root.exists():
        raise SearchError(
            f"There are no documents at {root}. Check the path in --search or ICE_SEARCH.",
            fatal=True,
        )
    files = {bytes(file): file.stat() for file in _files(root) if file.suffix.lower() in SUFFIXES}
    if not files:
        raise SearchError(
            f"{root} holds no documents. Give files of these types: {', '.join(SUFFIXES)}.",
            fatal=True,
        )
    return {file: f"{stat.st_size} {stat.st_mtime_ns}" for file, stat in files.items()}


def _files(root: Path) -> Iterator[Path]:
    if root.is_file():
        yield root
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        visible = (Path(folder, name) for name in sorted(names) if not name.startswith("."))
        yield from filter(Path.is_file, visible)


def _refresh(index: sqlite3.Connection, stamps: dict[bytes, str]) -> None:
    if dict(index.execute("SELECT path, stamp FROM files")) == stamps:
        return
    index.execute("BEGIN IMMEDIATE")
    with index:
        known = set()
        for path, stamp, first, last in index.execute("SELECT * FROM files").fetchall():
            if stamps.get(path) == stamp:
                known.add(path)
            else:
                index.execute("DELETE FROM passages WHERE rowid BETWEEN ? AND ?", (first, last))
                index.execute("DELETE FROM vectors WHERE passage BETWEEN ? AND ?", (first, last))
                index.execute("DELETE FROM files WHERE path = ?", (path,))
        [last] = index.execute("SELECT coalesce(max(last), 0) FROM files").fetchone()
        for path in (path for path in stamps if path not in known):
            first = last + 1
            for last, hit in enumerate(passages(Path(os.fsdecode(path))), first):
                index.execute(
                    "INSERT INTO passages (rowid, title, text, source) VALUES (?, ?, ?, ?)",
                    (last, hit.title, hit.text, hit.source),
                )
            index.execute(
                "INSERT INTO files VALUES (?, ?, ?, ?)", (path, stamps[path], first, last)
            )
