"""Store long strings, and the starts of long lists, once: in `texts`, by their hash."""

import contextlib
import hashlib
import sqlite3

from ice.store._database import insert
from ice.values import MARK, Mark, Plain, dumps, loads, mark

LONG_TEXT = 4096
TEXT_START = 200
LONG_LIST = 32
LIST_PIECE = 1024


class Texts:
    """The texts that a batch of rows refers to."""

    def __init__(self) -> None:
        self._ids: dict[str, str] = {}
        self._parts: set[tuple[str, str]] = set()
        self._uses: set[tuple[str, str]] = set()

    def cell(self, value: Plain, run: str) -> str:
        """Return the JSON to store for a value of this run."""
        cell = dumps(value)
        if len(cell) < LONG_TEXT:
            return cell
        used: list[str] = []
        cell = dumps(self._share(value, used))
        self._uses.update((run, text) for text in used)
        return cell

    def write(self, connection: sqlite3.Connection) -> None:
        texts = [(name, text) for text, name in self._ids.items()]
        insert(connection, "INSERT OR IGNORE INTO texts", texts)
        insert(connection, "INSERT OR IGNORE INTO text_parts", list(self._parts))
        insert(connection, "INSERT OR IGNORE INTO run_texts", list(self._uses))

    def _share(self, value: Plain, used: list[str]) -> Plain:
        if isinstance(value, dict):
            return {key: self._share(item, used) for key, item in value.items()}
        if isinstance(value, list):
            if len(value) >= LONG_LIST and isinstance(value[0], (dict, str)):
                return self._share_list(value, used)
            return [self._share(item, used) for item in value]
        if isinstance(value, str) and len(value) >= LONG_TEXT:
            with contextlib.suppress(UnicodeEncodeError):  # Only JSON can hold a lone surrogate.
                used.append(self._add(value))
                return mark("text", id=used[-1], length=len(value), start=value[:TEXT_START])
        return value

    def _share_list(self, items: list[Plain], used: list[str]) -> Plain:
        """Chain pieces, each naming the one before, so that a longer list adds only its end."""
        previous, piece, size = None, [], 0
        parts: list[str] = []
        for item in items:
            piece.append(self._share(item, parts))
            size += len(dumps(piece[-1]))
            if size >= LIST_PIECE:
                previous = self._add(dumps(mark("list", id=previous, rest=piece)))
                self._parts.update((previous, part) for part in parts)
                piece, size, parts = [], 0, [previous]
        used += parts
        return mark("list", id=previous, length=len(items), rest=piece) if previous else piece

    def _add(self, text: str) -> str:
        if text not in self._ids:
            self._ids[text] = hashlib.blake2b(text.encode(), digest_size=16).hexdigest()
        return self._ids[text]


def read_value(connection: sqlite3.Connection, cell: str | None) -> Plain:
    """Return the value in a JSON column, with its long strings and lists put back."""
    if cell is None:
        return None
    value = loads(cell)
    return _expand(connection, value) if MARK in cell else value


def _expand(connection: sqlite3.Connection, value: Plain) -> Plain:
    if isinstance(value, list):
        return [_expand(connection, item) for item in value]
    if not isinstance(value, dict):
        return value
    kind = value.get(MARK)
    if kind == "text":
        return _text(connection, value["id"])
    if kind == "list":
        pieces = {None: value["rest"]}
        while (name := value["id"]) not in pieces:
            value = loads(_text(connection, name))
            pieces[name] = value["rest"]
        return [_expand(connection, item) for piece in reversed(pieces.values()) for item in piece]
    expanded = {key: _expand(connection, item) for key, item in value.items()}
    return Mark(expanded) if kind else expanded


def _text(connection: sqlite3.Connection, name: str) -> str:
    for (text,) in connection.execute("SELECT text FROM texts WHERE id = ?", (name,)).fetchall():
        return str(text)
    raise sqlite3.IntegrityError(f"text {name} is missing")
