"""A full-text index of local documents, kept beside the store and refreshed file by file."""

import contextlib
import os
import re
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from ice.errors import SearchError
from ice.search._documents import SUFFIXES, passages
from ice.search._hit import Hit
from ice.values import digest

_FORMAT = 1
_MAX_QUERY_WORDS = 200

_SCHEMA = """
CREATE TABLE IF NOT EXISTS files (path TEXT PRIMARY KEY, stamp TEXT, first INTEGER, last INTEGER);
CREATE VIRTUAL TABLE IF NOT EXISTS passages USING fts5(
    title, text, source UNINDEXED, tokenize = 'porter unicode61 remove_diacritics 2'
);
"""

# Left out of a query, so that a passage which shares only these with it is not a hit.
_COMMON_WORDS = re.compile(
    "a|an|and|are|as|at|be|by|did|do|does|for|from|had|has|have|how|in|is|it|many|much|of|on|or|s"
    "|that|the|to|was|were|what|when|where|which|who|whom|whose|why|with"
)


def search_documents(root: Path, store: Path, query: str, limit: int) -> list[Hit]:
    """Rank the passages under `root` by BM25."""
    words = list(dict.fromkeys(re.findall(r"[^\W_]+", query.lower())))
    words = [word for word in words if not _COMMON_WORDS.fullmatch(word)] or words
    path = store / "indexes" / f"{digest(_FORMAT, str(root), str(root.absolute()))}.db"
    try:
        stamps = _stamps(root)
        path.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.closing(sqlite3.connect(path, timeout=600, isolation_level=None)) as index:
            index.executescript(_SCHEMA)
            _refresh(index, stamps)
            # Quoted, so that AND, NEAR and * in a question are only words.
            match = " OR ".join(f'"{word}"' for word in words[:_MAX_QUERY_WORDS]) or '""'
            rows = index.execute(
                "SELECT title, text, source FROM passages(?) ORDER BY rank LIMIT ?", (match, limit)
            )
            return [Hit(*row) for row in rows]
    except OSError as error:
        raise SearchError(
            f"Cannot search {root}: {error}. Check its permissions.", fatal=True
        ) from None
    except sqlite3.Error as error:
        raise SearchError(f"The index {path} failed: {error}. Delete it.", fatal=True) from None


def _stamps(root: Path) -> dict[str, str]:
    if not root.exists():
        raise SearchError(
            f"There are no documents at {root}. Check the path in --search or ICE_SEARCH.",
            fatal=True,
        )
    files = {str(file): file.stat() for file in _files(root) if file.suffix.lower() in SUFFIXES}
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


def _refresh(index: sqlite3.Connection, stamps: dict[str, str]) -> None:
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
                index.execute("DELETE FROM files WHERE path = ?", (path,))
        [last] = index.execute("SELECT coalesce(max(last), 0) FROM files").fetchone()
        for path in (path for path in stamps if path not in known):
            first = last + 1
            for last, hit in enumerate(passages(Path(path)), first):
                index.execute(
                    "INSERT INTO passages (rowid, title, text, source) VALUES (?, ?, ?, ?)",
                    (last, hit.title, hit.text, hit.source),
                )
            index.execute(
                "INSERT INTO files VALUES (?, ?, ?, ?)", (path, stamps[path], first, last)
            )
