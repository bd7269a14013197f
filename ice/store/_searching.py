"""The viewer's one search: every word must be in some value, in any letter case.

Names of arguments and of records' fields are not searched, since every run has them.
"""

import functools
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator

from ice._values import MARK, Plain, dumps, loads
from ice.store._texts import used_texts, value_reader

_WORD = re.compile(r'"([^"]+)"|(\S+)')


class Search:
    """The words of a query. Those in double quotes are one phrase."""

    def __init__(self, query: str) -> None:
        self.words = list(dict.fromkeys((a or b).lower() for a, b in _WORD.findall(query)))

    def finds(self, value: Plain) -> bool:
        text = "\n".join(_texts(value)).lower()
        return all(word in text for word in self.words)

    def sql(
        self, connection: sqlite3.Connection, result: str, *cells: str, run: str | None = None
    ) -> tuple[str, list[str]]:
        """Return a test of SQL expressions that give JSON, and the values to bind to it."""
        holding = {word: _texts_holding(connection, word, run) for word in self.words}

        @functools.cache
        def words_in(kind: str, id: str) -> list[str]:
            found = [word for word in self.words if id in holding[word]]
            if found and kind == "list":  # Its pieces are JSON, with the names in them.
                text = "\n".join(_texts(value_reader(connection)(dumps({MARK: kind, "id": id}))))
                return [word for word in found if word in text.lower()]
            return found

        def expand(value: dict[str, Plain]) -> Plain:
            is_long = value.get(MARK) in ("text", "list")
            return words_in(value[MARK], value["id"]) if is_long else value

        def finds(row: str) -> bool:
            values = loads(row, object_hook=expand if MARK in row else None)
            # The keys of a result are data, as in {"Baikal": 1642}.
            keys = [*values[0]] if isinstance(values[0], dict) and MARK not in values[0] else []
            return self.finds([keys, values])

        connection.create_function("finds", 1, finds)
        joined = " || ',' || ".join(f"coalesce({cell}, 'null')" for cell in (result, *cells))
        row = f"('[' || {joined} || ']')"
        # SQLite's own matching is far quicker, and rules out most rows.
        longest = max(self.words, key=len)
        test, pattern = _holds(dumps(longest)[1:-1])
        refers = f" OR instr({row}, '{MARK}')" if holding[longest] else ""
        return f"iif({row} {test}{refers}, finds({row}), 0)", [pattern]


def _texts(value: Plain) -> Iterator[str]:
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            pending += (each for key, each in item.items() if key != MARK)
        elif isinstance(item, list):
            pending += item
        elif item is not None:
            yield str(item)


def _texts_holding(connection: sqlite3.Connection, word: str, run: str | None) -> set[str]:
    """Return the pieces of long values that hold `word`, and all the pieces after those."""
    among, values = (f"IN ({used_texts('run = ?')})", [run]) if run else ("NOT NULL", [])
    # A piece of a string is as it was, and a piece of a list is JSON.
    (test, raw), (_, escaped) = _holds(word), _holds(dumps(word)[1:-1])
    query = f"SELECT id FROM texts WHERE id {among} AND (text {test} OR text {test})"
    pending = [id for (id,) in connection.execute(query, [*values, raw, escaped])]
    after = defaultdict(list)
    query = f"SELECT text, base FROM text_bases WHERE text {among}"
    for piece, base in connection.execute(query, values) if pending else ():
        after[base].append(piece)
    found = set()
    while pending:
        found.add(piece := pending.pop())
        pending += after.pop(piece, [])
    return found


def _holds(text: str) -> tuple[str, str]:
    """Return the end of a test that a string holds `text` in any case, and its value."""
    if all(letter.isascii() or letter.lower() == letter.upper() for letter in text):
        return r"LIKE ? ESCAPE '\'", "%" + re.sub(r"[%_\\]", r"\\\g<0>", text) + "%"
    # LIKE is the faster, but it knows the case of ASCII letters only.
    cases = ({letter, letter.lower()[0], letter.upper()[0]} for letter in text)
    sets = ("^" if case == {"^"} else f"[{''.join(case)}]" for case in cases)
    return "GLOB ?", f"*{''.join(sets)}*"
