"""Write runs and evaluations to a file: a header, a JSON line for each row, and a checksum."""

import contextlib
import hashlib
import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

from ice._values import known_keys, without_secrets
from ice.errors import IceError
from ice.store._database import DATABASE, VERSION, explained
from ice.store._evaluations import Evaluations
from ice.store._folder import holds_other_than, replacing
from ice.store._reader import Store
from ice.store._texts import used_texts

FORMAT = "ice-export"

_CHOSEN = "(SELECT value FROM json_each(:runs))"
_CHOSEN_EVALUATIONS = "(SELECT value FROM json_each(:evaluations))"
_USED = used_texts(f"run IN {_CHOSEN}")

TABLES = {
    "runs": f"id IN {_CHOSEN} ORDER BY started",
    "functions": f"id IN (SELECT function FROM calls WHERE run IN {_CHOSEN})",
    "texts": f"id IN ({_USED})",
    "text_bases": f"text IN ({_USED})",
    "run_texts": f"run IN {_CHOSEN}",
    # A call's `seq` is not written, but its order is: a replay follows it.
    "calls": f"seq IN (SELECT seq FROM calls WHERE run IN {_CHOSEN}) ORDER BY seq",
    "evaluations": f"id IN {_CHOSEN_EVALUATIONS} ORDER BY started",
    "evaluation_rows": f"evaluation IN {_CHOSEN_EVALUATIONS}",
    "labels": f":all OR run IN {_CHOSEN}",
}
"""The tables of an export, in order, and which of their rows belong."""


def export_runs(
    store: Store, ids: Iterable[str] | None, to: str | os.PathLike[str] | TextIO
) -> None:
    """Write runs, or evaluations with all their runs, to a file that `import_runs` reads.

    Their labels go with them. `None` names them all, and every label.
    Only an earlier export is replaced, and once the new one is whole.
    """
    runs, evaluations = resolve(store, ids)
    has_labels = ids is None and any(store._select("1 FROM labels LIMIT 1"))
    if not (store.connection and (runs or evaluations or has_labels)):
        raise IceError(f"There are no runs in {store.folder} to export.")
    records = _records(store, store.connection, runs, evaluations, every_label=ids is None)
    lines = (f"{line}\n" for line in _sealed(records))
    if not isinstance(to, (str, os.PathLike)):
        to.writelines(lines)
    elif holds_other_than(Path(to), b".{0,54}" + FORMAT.encode()):
        raise IceError(f"{to} exists, and is not an export. Choose another name.")
    else:
        with replacing(Path(to)) as file:
            file.writelines(lines)


def _everything(store: Store) -> list[str]:
    """Return the id of every evaluation, and of every run that is not part of one."""
    query = (
        "id FROM evaluations UNION ALL"
        " SELECT id FROM runs WHERE id NOT IN (SELECT run FROM evaluation_runs)"
    )
    return store._column(query)


def resolve(store: Store, ids: Iterable[str] | None) -> tuple[list[str], list[str]]:
    """Return the ids of the runs and of the evaluations named, an evaluation's runs included."""
    runs, evaluations = [], []
    if isinstance(ids, str):  # Its letters would each be taken for a prefix.
        ids = [ids]
    for reference in _everything(store) if ids is None else ids:
        prefix = reference.strip().lower()
        query = (
            "id, 1 FROM evaluations WHERE id >= ?1 AND id < ?2 UNION ALL"
            " SELECT id, 0 FROM runs WHERE id >= ?1 AND id < ?2 LIMIT 2"
        )
        found = list(store._select(query, prefix, prefix + "~")) if prefix else []
        if not found and prefix != "last":
            with contextlib.suppress(IceError):  # It may be an evaluation's name.
                found = [(Evaluations(store).find(reference).id, 1)]
        match found:
            case []:
                runs.append(store.run(reference).id)
            case [(run, 0)]:
                runs.append(run)
            case [(evaluation, 1)]:
                evaluations.append(evaluation)
                runs += _runs_of(store, evaluation)
            case _:
                raise IceError(f"More than one id starts with {reference!r}. Give more of it.")
    return list(dict.fromkeys(runs)), evaluations


def _runs_of(store: Store, evaluation: str) -> list[str]:
    return store._column("run FROM evaluation_runs WHERE evaluation = ?", evaluation)


def _records(
    store: Store,
    connection: sqlite3.Connection,
    runs: list[str],
    evaluations: list[str],
    every_label: bool,
) -> Iterator[dict[str, Any]]:
    yield {"format": FORMAT, "version": VERSION}
    known_keys()  # A key that is known now may not have been when the run was stored.
    with explained(store.folder / DATABASE), connection:
        connection.execute("BEGIN")  # One snapshot, even of an evaluation in progress.
        runs = runs + [run for each in evaluations for run in _runs_of(store, each)]
        chosen = {
            "runs": json.dumps(runs),
            "evaluations": json.dumps(evaluations),
            "all": every_label,
        }
        for table, condition in TABLES.items():
            cursor = connection.execute(f"SELECT * FROM {table} WHERE {condition}", chosen)
            names = [column[0] for column in cursor.description]
            for cells in cursor:
                row = dict(zip(names, map(without_secrets, cells), strict=True))
                row.pop("seq", None)
                yield {"table": table, "row": row}


def _sealed(records: Iterator[dict[str, Any]]) -> Iterator[str]:
    checksum = hashlib.sha256()
    for record in records:
        line = json.dumps(record, separators=(",", ":"))
        checksum.update(line.encode())
        yield line
    yield seal(checksum.hexdigest())


def seal(checksum: str) -> str:
    """Return the last line of an export."""
    return f'{{"sha256":"{checksum}"}}'
