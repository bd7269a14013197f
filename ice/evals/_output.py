"""An evaluation's rows as flat records, and as a file."""

import csv
import dataclasses
import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from ice._values import Plain, as_text
from ice.errors import UsageError
from ice.evals._columns import by_key, column_key
from ice.evals._coverage import confidence_of, probabilities_of
from ice.evals._results import find_evaluation, read_rows
from ice.store import Evaluation, Row, Store, replacing

_RESULTS = ("id", "repeat", "expected", "answer", "score", "error", "tokens", "run")
_DETAILS = ("seconds", "declined", "confidence", "probabilities", "sources", "fields")
_FIELDS = [field.name for field in dataclasses.fields(Row)]
_FORMULA = re.compile(r"[\t\r]|\s*[-+=@＝＋－＠]")
_NUMBER = re.compile(r"-\d+(?:\.\d+)?")


def check_output(path: Path, data: str | os.PathLike[str] | None = None) -> None:
    """Refuse a file that rows cannot be written to, or that is the data set itself."""
    if path.suffix.lower() not in (".csv", ".jsonl"):
        raise UsageError(f"Cannot write {path}: its name must end in .csv or .jsonl.")
    if path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise UsageError(f"Cannot write {path}. Name a file in a folder that can be written to.")
    if data and path.exists() and Path(data).exists() and path.samefile(data):
        raise UsageError(f"{path} is the data set itself. Name another file to write.")


def records(store: Store, evaluation: str, *, wrong: bool = False) -> Iterator[dict[str, Plain]]:
    """Yield each row as a flat dict: the data's columns, then the answer, scores and details."""
    found = find_evaluation(store, evaluation)
    for row in read_rows(store, found.id, wrong=wrong):
        record = {"id": row_as_json(found, row)["id"]}
        for name, cell in row.data.items():
            if (key := column_key(name)) not in ("id", "answer"):
                record[f"data.{name}" if key in (*_RESULTS, *_DETAILS) else name] = cell
        record |= {name: getattr(row, name) for name in _RESULTS[1:]} | _details(store, row)
        if isinstance(row.answer, dict):
            record |= {f"answer.{name}": part for name, part in row.answer.items()}
        yield record | {f"score.{name}": score for name, score in row.scores.items()}


def _details(store: Store, row: Row) -> dict[str, Plain]:
    calls = list(store.calls(row.run))
    attached = (call.fields or {} for call in calls if not call.kind)
    return {
        "seconds": row.seconds,
        "declined": row.declined,
        "confidence": confidence_of(store, row),
        "probabilities": probabilities_of(row.answer, calls),
        "sources": (row.details or {}).get("sources"),
        "fields": {name: value for fields in attached for name, value in fields.items()} or None,
    }


def write_rows(
    store: Store, evaluation: str, path: str | os.PathLike[str], *, wrong: bool = False
) -> None:
    """Write rows as CSV or JSONL, by the file's extension. An older file is replaced whole."""
    path, found = Path(path), find_evaluation(store, evaluation)
    check_output(path, found.data)
    is_csv = path.suffix.lower() == ".csv"
    encoding = "utf-8-sig" if is_csv else "utf-8"  # Excel needs the mark to know UTF-8.
    cure = f"The rows are stored; write them with `ice report {found.id} --output FILE`."
    with replacing(path, encoding, cure) as file:
        if is_csv:
            names = dict.fromkeys(name for each in records(store, found.id) for name in each)
            writer = csv.writer(file)
            writer.writerow(_cells(names))
            for record in records(store, found.id, wrong=wrong):
                writer.writerow(_cells(map(record.get, names)))
        else:
            for row in read_rows(store, found.id, wrong=wrong):
                record = row_as_json(found, row) | _details(store, row)
                print(json.dumps(record, ensure_ascii=False), file=file)


def row_as_json(evaluation: Evaluation, row: Row) -> dict[str, Plain]:
    """Return a row as plain data. An id that was a number in the data set is one again."""
    given = by_key(row.data).get(column_key(evaluation.options.get("id_column") or "id"))
    return {name: getattr(row, name) for name in _FIELDS} | (
        {"id": given} if type(given) is int else {}
    )


def _cells(values: Iterable[Plain]) -> list[str]:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    return [
        f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
        for text in map(as_text, values)
    ]
