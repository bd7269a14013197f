"""The queries behind the viewer. Each returns ids, or a page, so that no run is too large."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Literal

from ice._values import UNKNOWN, Plain, dumps, loads
from ice.store._database import DATABASE, explained
from ice.store._liveness import status_now
from ice.store._reader import Store
from ice.store._records import Call, Function, Run, Status
from ice.store._rows import columns
from ice.store._searching import Search
from ice.store._texts import value_reader

RunOrder = Literal["started", "name", "status", "duration", "calls", "tokens"]

_MEASURES = {"duration": "ended - started", "tokens": "input_tokens + coalesce(output_tokens, 0)"}
_ERROR = "json_extract(error, '$.type', '$.message')"
# A run has its arguments as given, and its first call has the defaults too.
_DEFAULTS = "(SELECT args FROM calls WHERE run = runs.id AND id = 1)"


class PagedStore(Store):
    """A store, with the further ways in which the viewer reads it."""

    _shared_values = 8  # Every row in sight may have the same long argument.
    _file: int | None = None

    def version(self) -> object:
        """Return something that differs whenever the store has been written to, or replaced."""
        path = self.folder / DATABASE
        if (file := path.stat().st_ino if path.exists() else None) != self._file:
            self._file = file
            self.close()
        return file, self._column("data_version FROM pragma_data_version")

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
        sort: RunOrder = "started",
        descending: bool = True,
        offset: int = 0,
        limit: int = 100,
    ) -> tuple[list[Run], int]:
        """Return a page of the runs that pass every filter, and how many do."""
        equal = {"name": name, "conversation": conversation, "origin": origin}
        tests = [f"{column} = ?" for column, value in equal.items() if value]
        values = [value for value in equal.values() if value]
        if status and (connection := self.connection):
            connection.create_function("now", 2, partial(status_now, self.folder))
            tests.append("iif(status = 'running', now(status, process), status) = ?")
            values.append(status)
        if (search := Search(text)).words and (connection := self.connection):
            with explained(self.folder / DATABASE):
                test, patterns = search.sql(
                    connection, "result", "json_quote(name)", "args", _DEFAULTS, _ERROR
                )
            tests.append(f"({test} OR instr(id, ?) = 1)")
            values += [*patterns, text if len(text) >= 4 else "-"]
        where = f"WHERE {' AND '.join(tests)}" if tests else ""
        order = f"{_MEASURES.get(sort, sort)} {'DESC' if descending else 'NULLS LAST'}"
        page = f"runs {where} ORDER BY {order}, started DESC LIMIT ? OFFSET ?"
        total = sum(self._column(f"count(*) FROM runs {where}", *values))
        return self._runs(page, *values, limit, offset), total

    def latest_of_each(self, kind: str) -> list[Run]:
        """Return the latest run made here for each value of an SQL expression, newest first."""
        own = "NOT imported AND origin IS NULL"
        latest = f"SELECT id FROM (SELECT id, max(started) FROM runs WHERE {own} GROUP BY {kind})"
        return self._runs(f"runs WHERE id IN ({latest}) ORDER BY started DESC LIMIT 100")

    def recipe_names(self) -> list[str]:
        """Return the names of the recipes that have run."""
        return self._column("DISTINCT name FROM runs ORDER BY name")

    def turns(self, conversation: str) -> list[str]:
        """Return the ids of a conversation's runs, oldest first."""
        return self._column("id FROM runs WHERE conversation = ? ORDER BY started", conversation)

    def row_of(self, run: str) -> tuple[str, str, int] | None:
        """Return the evaluation that has this run for a row, with the row's id and repeat."""
        query = "evaluation, id, repeat FROM evaluation_rows WHERE run = ?"
        return next(self._select(query, run), None)

    def functions_of(self, run: str) -> list[Function]:
        """Return the functions that a run called."""
        used = "id IN (SELECT function FROM calls WHERE run = ?)"
        found = self._select(f"{columns(Function)} FROM functions WHERE {used}", run)
        return [Function(*row) for row in found]

    def model_call_of(self, call: Call) -> int | None:
        """Return the model call of a declared step, given the step's own call."""
        query = (
            "id FROM calls WHERE run = ? AND parent = ? AND kind = 'model'"
            " AND json_type(args, '$.inputs') NOT NULL LIMIT 1"
        )
        return next(iter(self._column(query, call.run, call.id)), None)

    def declined(self, run: str) -> Iterator[Call]:
        """Yield the first few calls of a run that had no answer, and may have said why."""
        clause = "AND result = ? AND fields NOT NULL ORDER BY id LIMIT 10"
        return self._calls(run, clause, dumps(UNKNOWN))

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
        """Return the calls whose name, arguments, result, error or fields hold `text`."""
        if not ((search := Search(text)).words and (connection := self.connection)):
            return []
        with explained(self.folder / DATABASE):
            cells = ("result", "json_quote(name)", "args", _ERROR, "fields")
            test, patterns = search.sql(connection, *cells, run=run)
        return self._ids(f"run = ? AND {test}", run, *patterns)

    def function_counts(self, run: str) -> list[tuple[str, int]]:
        """Return the names of a run's calls, with how often each was called."""
        return list(self._select("name, count(*) FROM calls WHERE run = ? GROUP BY name", run))

    def calls_of(self, run: str, name: str) -> list[int]:
        """Return the calls of this name, in starting order."""
        return self._ids("run = ? AND name = ? ORDER BY id", run, name)

    def values_of(self, run: str, name: str, column: str) -> Iterator[tuple[int, Plain]]:
        """Yield each call of this name with its `args.NAME`, `result`, `duration` or `tokens`."""
        cell = _MEASURES.get(column) or ("result" if column == "result" else "args")
        read_value = (
            value_reader(self.connection, self._shared_values) if self.connection else loads
        )
        query = f"id, {cell} FROM calls WHERE run = ? AND name = ? ORDER BY id"
        for id, value in self._select(query, run, name):
            if isinstance(value, str):
                value = read_value(value)
            if cell == "args":  # A declared step's model call has them one level down.
                inner, wanted = value.get("inputs"), column.removeprefix("args.")
                value = (inner if isinstance(inner, dict) and wanted in inner else value).get(
                    wanted
                )
            yield id, value

    def examples_of(self, run: str, name: str) -> Iterator[Call]:
        """Yield a call of this name for each set of arguments that such calls may have."""
        query = "min(id) FROM calls WHERE run = ? AND name = ? GROUP BY function, kind, step"
        return self.some_calls(run, self._column(query, run, name))

    def _ids(self, clause: str, *values: object) -> list[int]:
        # One JSON array, because a hundred thousand Python rows would hold up other requests.
        query = f"json_group_array(id) FROM (SELECT id FROM calls WHERE {clause})"
        return list(loads(self._column(query, *values)[0]))
