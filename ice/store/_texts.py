"""Store long strings and lists once, in `texts`.

A text is a chain of pieces, each named by a hash of all up to its end. So a prompt or a list of
messages that grows turn by turn adds only its new end.
"""

import contextlib
import functools
import hashlib
import re
import sqlite3
from collections.abc import Callable
from typing import TypeAlias

from ice._values import MARK, Mark, Plain, dumps, loads, mark
from ice.store._database import insert

ValueReader: TypeAlias = Callable[[str | None], Plain]

LONG_TEXT = 4096
TEXT_START = 200
LONG_LIST = 32
MAX_PIECES = 2000

# A piece ends with a line, or failing that a word, so that it can be searched by itself.
_PIECE = re.compile(r".{1,1024}[^\n]{0,2048}\S{0,1024}", re.DOTALL)

_PIECES = """
    WITH RECURSIVE chain (id, depth) AS (
        SELECT ?, 0 UNION ALL
        SELECT base, depth + 1 FROM chain JOIN text_bases ON text = id WHERE depth < ?
    )
    SELECT text FROM chain LEFT JOIN texts USING (id) ORDER BY depth DESC
"""


class Texts:
    """The texts that a batch of rows refers to."""

    def __init__(self) -> None:
        self._ids: dict[str, str] = {}
        self._pieces: dict[str, str] = {}
        self._bases: dict[str, str] = {}
        self._uses: set[tuple[str, str]] = set()

    def cell(self, value: Plain, run: str) -> str:
        """Return the JSON to store for a value of this run."""
        cell = dumps(value)
        return cell if len(cell) < LONG_TEXT else dumps(self._share(value, run))

    def write(self, connection: sqlite3.Connection) -> None:
        insert(connection, "INSERT OR IGNORE INTO texts", list(self._pieces.items()))
        insert(connection, "INSERT OR IGNORE INTO text_bases", list(self._bases.items()))
        insert(connection, "INSERT OR IGNORE INTO run_texts", list(self._uses))

    def _share(self, value: Plain, run: str) -> Plain:
        if isinstance(value, dict):
            return {key: self._share(item, run) for key, item in value.items()}
        if isinstance(value, list):
            if len(value) >= LONG_LIST and isinstance(value[0], (dict, str)):
                text = "[" + ",\n".join(map(dumps, value)) + "]"
                if len(text) >= LONG_TEXT:
                    return self._mark("list", text, len(value), run)
            return [self._share(item, run) for item in value]
        if isinstance(value, str) and len(value) >= LONG_TEXT:
            with contextlib.suppress(UnicodeEncodeError):  # Only JSON can hold a lone surrogate.
                return self._mark("text", value, len(value), run)
        return value

    def _mark(self, kind: str, text: str, length: int, run: str) -> Plain:
        if text not in self._ids:
            self._ids[text] = self._add(text)
        self._uses.add((run, self._ids[text]))
        return mark(kind, id=self._ids[text], length=length, start=text[:TEXT_START])

    def _add(self, text: str) -> str:
        pieces = [
            match[0] for _, match in zip(range(MAX_PIECES), _PIECE.finditer(text), strict=False)
        ]
        pieces[-1] += text[sum(map(len, pieces)) :]
        hashed = hashlib.blake2b(digest_size=16)
        base = ""
        for piece in pieces:
            hashed.update(piece.encode())
            name = hashed.hexdigest()
            self._pieces[name] = piece
            if base:
                self._bases[name] = base
            base = name
        return base


def value_reader(connection: sqlite3.Connection, shared: int = 0) -> ValueReader:
    """Return what reads a JSON column, and puts its long strings and lists back.

    The latest `shared` of those are read once, and given to every row that has them.
    """

    @functools.lru_cache(shared)
    def long_value(kind: str, id: str) -> Plain:
        text = _text(connection, id)
        return text if kind == "text" else loads(text, object_hook=_marked)

    def expand(value: dict[str, Plain]) -> Plain:
        is_long = value.get(MARK) in ("text", "list")
        return long_value(value[MARK], value["id"]) if is_long else _marked(value)

    return lambda cell: cell and loads(cell, object_hook=expand if MARK in cell else None)


def used_texts(runs: str) -> str:
    """Return a query for the ids of the pieces used by runs that pass an SQL test of `run`."""
    return (
        f"WITH RECURSIVE used (id) AS (SELECT text FROM run_texts WHERE {runs}"
        " UNION SELECT base FROM text_bases JOIN used ON text = used.id) SELECT id FROM used"
    )


def _marked(value: dict[str, Plain]) -> Plain:
    return Mark(value) if MARK in value else value


def _text(connection: sqlite3.Connection, name: str) -> str:
    pieces = [piece for (piece,) in connection.execute(_PIECES, (name, MAX_PIECES))]
    if None in pieces:
        error = sqlite3.DatabaseError(f"text {name} is missing")
        error.sqlite_errorcode = sqlite3.SQLITE_CORRUPT
        raise error
    return "".join(pieces)
