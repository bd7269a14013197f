"""The queries behind the viewer. Each returns ids, or a page, so that no run is too large."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from ice._values import MARK, Mark, Plain, dumps, loads
from ice.store._database import DATABASE, explained
from ice.store._liveness import status_now
from ice.store._reader import Store
from ice.store._records import Call, Run, Status
from ice.store._rows import Record, columns, read, read_value

__all__ = ["PagedStore"]

_TEXT_ID = re.compile(r'"id":"([0-9a-f]{32})"')
_SORT_KEYS = {
    "result": "json_extract(result, '$')",
    "duration": "ended - started",
    "tokens": "input_tokens + coalesce(output_tokens, 0)",
}


class PagedStore(Store):
    """A store, with the further ways in which the viewer reads it."""

    def version(self) -> object:
        """Return something that differs whenever the store has been written to."""
        return self._column("data_version FROM pragma_data_version")

    def processes(self) -> list[str]:
        """Return the processes of the runs and evaluations that have not ended."""
        unfinished = "WHERE status = 'running'"
        return self._column(
            f"process FROM runs {unfinished} UNION SELECT process FROM evaluations {unfinished}"
        )

    def find_runs(
        self,
        *,
        text: str = "",
        name: str | None = None,
        status: Status | None = None,
        conversation: str | None = None,
        origin: str | None = None,
        offset: int = 0,
        limit: int = 100,
    ) -> tuple[list[Run], int]:
        """Return a page of the runs that pass every filter, newest first, and how many do."""
        equal = {"name": name, "conversation": conversation, "origin": origin}
        tests = [f"{column} = ?" for column, value in equal.items() if value]
        values = [value for value in equal.values() if value]
        if status and (connection := self.connection):
            connection.create_function("now", 2, partial(status_now, self.folder))
            tests.append("iif(status = 'running', now(status, process), status) = ?")
            values.append(status)
        if text:
            test, patterns = _holds(["args", "result", "json_extract(error, '$.message')"], text)
            tests.append(f"({test} OR name = ? OR instr(id, ?) = 1)")
            values += [*patterns, text, text]
        where = f"WHERE {' AND '.join(tests)}" if tests else ""
        page = f"runs {where} ORDER BY started DESC LIMIT ? OFFSET ?"
        total = sum(self._column(f"count(*) FROM runs {where}", *values))
        return self._runs(page, *values, limit, offset), total

    def recipe_names(self) -> list[str]:
        """Return the names of the recipes that have run."""
        return self._column("DISTINCT name FROM runs ORDER BY name")

    def turns(self, conversation: str) -> list[str]:
        """Return the ids of a conversation's runs, oldest first."""
        return self._column("id FROM runs WHERE conversation = ? ORDER BY started", conversation)

    def evaluation_ids(self) -> list[str]:
        """Return the ids of all evaluations, newest first."""
        return self._column("id FROM evaluations ORDER BY started DESC")

    def evaluation_of(self, run: str) -> str | None:
        """Return the evaluation that has this run for a row."""
        return next(iter(self._column("evaluation FROM evaluation_rows WHERE run = ?", run)), None)

    def last_seen(self, run: Run) -> float:
        """Return the last time at which a run is known to have been going."""
        query = "max(coalesce(ended, started)) FROM calls WHERE run = ?"
        return self._column(query, run.id)[0] or run.started

    def outline(
        self, run: str, *, after: int | None = None, limit: int = -1
    ) -> tuple[list[int], list[int], int]:
        """Return calls' ids, their parents (0 for none), and the `after` that gives later ones.

        `limit` keeps the top of the tree.
        """
        # Asked first, so that a call written in between comes twice rather than never.
        (seq,) = self._column("coalesce(max(seq), 0) FROM calls")
        if after is None:
            calls, value = "run = ? ORDER BY parent, id LIMIT ?", limit
        else:  # The plus sign makes SQLite go by `seq`, and so read only what is new.
            calls, value = "+run = ? AND seq > ?", after
        ((ids, parents),) = self._select(
            "json_group_array(id), json_group_array(coalesce(parent, 0))"
            f" FROM (SELECT id, parent FROM calls WHERE {calls})",
            run,
            value,
        )
        return loads(ids), loads(parents), seq

    def some_calls(self, run: str, ids: Sequence[int]) -> Iterator[Call]:
        """Yield those of these calls that exist."""
        return self._calls(run, "AND id IN (SELECT value FROM json_each(?))", dumps(list(ids)))

    def errors(self, run: Run) -> list[int]:
        """Return the calls in which something went wrong, but not those that only passed it on."""
        query = (
            "id, parent, json_extract(error, '$.type', '$.message')"
            " FROM calls WHERE run = ? AND status IN ('error', ?)"
        )
        failed = list(self._select(query, run.id, "running" if run.status == "died" else "error"))
        passed_on = {(parent, error) for _, parent, error in failed}
        return [call for call, _, error in failed if (call, error) not in passed_on]

    def search(self, run: str, text: str) -> list[int]:
        """Return the calls whose name, arguments, result or error hold `text`, in any case."""
        message = "json_extract(error, '$.type', '$.message')"
        test, patterns = _holds(["name", "args", "result", message], text)
        if (texts := self._texts_holding(run, text)) and (connection := self.connection):
            connection.create_function(
                "refers", 1, lambda cell: not texts.isdisjoint(_TEXT_ID.findall(cell))
            )
            for column in ("args", "result", message):
                test += f" OR (instr({column}, '{MARK}') AND refers(coalesce({column}, '')))"
        return self._ids(f"run = ? AND ({test})", run, *patterns)

    def function_counts(self, run: str) -> list[tuple[str, int]]:
        """Return the names of a run's calls, with how often each was called."""
        return list(self._select("name, count(*) FROM calls WHERE run = ? GROUP BY name", run))

    def calls_of(self, run: str, name: str, sort: str, descending: bool) -> list[int]:
        """Return the calls of this name, by `args.NAME`, `result`, `duration`, `tokens` or `id`."""
        key, values = _SORT_KEYS.get(sort, "id"), []
        if sort.startswith("args."):
            key, values = "(SELECT value FROM json_each(args) WHERE key = ?)", [sort[5:]]
        order = f"ORDER BY {key} COLLATE NOCASE {'DESC' if descending else ''}, id"
        return self._ids(f"run = ? AND name = ? {order}", run, name, *values)

    def parameters(self, run: str, name: str) -> list[str]:
        """Return the names of the arguments that the calls of this name have."""
        query = "min(id) FROM calls WHERE run = ? AND name = ? GROUP BY function, kind"
        calls = self.some_calls(run, self._column(query, run, name))
        return list(dict.fromkeys(parameter for call in calls for parameter in call.args))

    def _records(self, kind: type[Record], clause: str, *values: object) -> Iterator[Record]:
        """Read a long value once, though every row in sight has it for an argument."""
        if not (connection := self.connection):
            return
        long_value = functools.lru_cache(8)(functools.partial(read_value, connection))

        def expand(value: dict[str, Plain]) -> Plain:
            if value.get(MARK) in ("text", "list"):
                return long_value(dumps(value))
            return Mark(value) if MARK in value else value

        names: tuple[str, ...] = kind.__struct_fields__
        at = names.index("args")
        with explained(self.folder / DATABASE):
            for row in connection.execute(f"SELECT {columns(kind)} FROM {clause}", values):
                cells = list(row)
                args, cells[at] = cells[at], None
                record = read(connection, kind, cells)
                record.args = loads(args, object_hook=expand)
                yield record

    def _texts_holding(self, run: str, text: str) -> set[str]:
        """Return the pieces of the run's long values that hold `text`, and all after those."""
        used = (
            "WITH RECURSIVE used (id) AS (SELECT text FROM run_texts WHERE run = ?"
            " UNION SELECT base FROM text_bases JOIN used ON text = used.id) SELECT id FROM used"
        )
        # A piece of a string is as it was, and a piece of a list is JSON.
        (test, raw), (_, escaped) = _holds(["text"], text, json=False), _holds(["text"], text)
        query = f"id FROM texts WHERE id IN ({used}) AND ({test} OR {test})"
        pending = self._column(query, run, *raw, *escaped)
        after = defaultdict(list)
        for piece, base in self._select(f"text, base FROM text_bases WHERE text IN ({used})", run):
            after[base].append(piece)
        found = set()
        while pending:
            found.add(piece := pending.pop())
            pending += after.pop(piece, [])
        return found

    def _ids(self, clause: str, *values: object) -> list[int]:
        # One JSON array, because a hundred thousand Python rows would hold up other requests.
        query = f"json_group_array(id) FROM (SELECT id FROM calls WHERE {clause})"
        return list(loads(self._column(query, *values)[0]))

    def _column(self, query: str, *values: object) -> list[Any]:
        return [row[0] for row in self._select(query, *values)]


def _holds(columns: list[str], text: str, *, json: bool = True) -> tuple[str, list[str]]:
    """Return a test that any of the columns holds `text` in any case, and its values."""
    text = dumps(text)[1:-1] if json else text
    if all(letter.isascii() or letter.lower() == letter.upper() for letter in text):
        test, pattern = r"LIKE ? ESCAPE '\'", "%" + re.sub(r"[%_\\]", r"\\\g<0>", text) + "%"
    else:  # LIKE is the faster, but it knows the case of ASCII letters only.
        cases = ({letter, letter.lower()[0], letter.upper()[0]} for letter in text)
        sets = ("^" if case == {"^"} else f"[{''.join(case)}]" for case in cases)
        test, pattern = "GLOB ?", f"*{''.join(sets)}*"
    return " OR ".join(f"{column} {test}" for column in columns), [pattern] * len(columns)
