"""Write an evaluation's rows to a file."""

import csv
import dataclasses
import json
import os
import re
from collections.abc import Iterable
from pathlib import Path

from ice._values import Plain, as_text
from ice.errors import IceError, UsageError
from ice.evals._columns import by_key, column_key
from ice.evals._results import find_evaluation, read_rows
from ice.store import Evaluation, Row, Store

_RESULTS = ("id", "repeat", "expected", "answer", "score", "error", "tokens", "run")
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


def write_rows(
    store: Store, evaluation: str, path: str | os.PathLike[str], *, wrong: bool = False
) -> None:
    """Write rows as CSV or JSONL, by the file's extension. An older file is replaced whole."""
    path, found = Path(path), find_evaluation(store, evaluation)
    check_output(path, found.data)
    is_csv = path.suffix.lower() == ".csv"
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    rows = read_rows(store, found.id, wrong=wrong)
    try:
        encoding = "utf-8-sig" if is_csv else "utf-8"  # Excel needs the mark to know UTF-8.
        with partial.open("w", encoding=encoding, errors="backslashreplace", newline="") as file:
            if is_csv:
                names = {name: None for row in read_rows(store, found.id) for name in row.data}
                kept = [name for name in names if column_key(name) not in ("id", "answer")]
                header = [f"data.{name}" if column_key(name) in _RESULTS else name for name in kept]
                writer = csv.writer(file)
                writer.writerow(_cells(["id", *header, *_RESULTS[1:]]))
                for row in rows:
                    results = (getattr(row, name) for name in _RESULTS[1:])
                    writer.writerow(_cells([row.id, *map(row.data.get, kept), *results]))
            else:
                for row in rows:
                    print(json.dumps(row_as_json(found, row), ensure_ascii=False), file=file)
        partial.replace(path)
    except OSError as error:
        raise IceError(
            f"Cannot write {path}: {error.strerror}. The rows are stored;"
            f" write them with `ice report {found.id} --output FILE`."
        ) from None
    finally:
        partial.unlink(missing_ok=True)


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
