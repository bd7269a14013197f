"""Read a data file as records, each with the place to name if it is broken."""

import csv
import functools
import itertools
import json
import re
import threading
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

from ice._loading import read_text
from ice._values import Plain
from ice.errors import UsageError
from ice.evals._grids import Cells, commonest, find_header, table
from ice.evals._layouts import MAX_BYTES, Records, check_size, flatten, records_in
from ice.evals._quantities import number
from ice.evals._tables import from_parquet

MAX_LINE = 10_000_000
"""Characters in a line of CSV or TSV."""
MAX_DEPTH = 100

_TEXTS = (".csv", ".tsv", ".tab", ".txt", ".json", ".jsonl", ".ndjson")
_TOO_DEEP = f"lists and objects are nested more than {MAX_DEPTH} deep. Flatten them."

_csv_lock = threading.Lock()


class Semicolons(functools.partial[Records]):
    """The records of a file with semicolons, which is how a country of decimal commas saves CSV."""


def open_records(path: Path, wanted: Collection[str]) -> Callable[[], Records]:
    """Return a function that goes through the file's records, as they were when it was opened.

    `wanted` holds the keys of columns to look for, by which a table's header is known.
    """
    try:
        return _open(path, wanted)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except MemoryError:
        raise UsageError(f"{path} does not fit in memory. Split it.") from None


def _open(path: Path, wanted: Collection[str]) -> Callable[[], Records]:
    suffix = path.suffix.lower()
    size = path.stat().st_size
    if path.is_dir():
        raise UsageError(f"{path} is a folder. Name one data file in it.")
    if suffix not in (*_TEXTS, ".xlsx", ".parquet"):
        raise UsageError(
            f"Cannot read {path}. Save it as .csv, .tsv, .json, .jsonl, .xlsx or .parquet."
        )
    if not path.is_file():  # A pipe or a device may never end.
        raise UsageError(f"{path} is not a file. Save its rows in one.")
    check_size(path, size)
    if suffix == ".xlsx":
        from ice.evals._workbooks import from_workbook

        return from_workbook(path, wanted)
    if suffix == ".parquet":
        return from_parquet(path)
    text = read_text(path)
    if not text or text.isspace():
        raise UsageError(f"{path} is empty. It needs a row for each question.")
    return _json(path, text) if "json" in suffix else _delimited(path, text, wanted)


def _lines(text: str) -> Iterator[str]:
    # Not `splitlines`, which copies the text, and also splits at characters that a cell may hold.
    return (match[0] for match in re.finditer(r"(?!\Z)[^\r\n]*(?:\r{0,2}\n|\r|\Z)", text))


def _json(path: Path, text: str) -> Callable[[], Records]:
    def parse(source: str, line: int) -> Plain:
        try:
            return _decode(source)
        except json.JSONDecodeError as error:
            place = f"line {line + error.lineno - 1}, column {error.colno}"
            raise UsageError(f"{path}, {place}: this is not JSON ({error.msg}). Mend it.") from None
        except RecursionError:
            raise UsageError(f"{path}, from line {line}: {_TOO_DEEP}") from None
        except ValueError as error:
            cause = str(error).partition("; use sys.")[0]
            raise UsageError(f"{path}, from line {line}: {cause}. Mend it.") from None

    def lines() -> Records:
        for line, source in enumerate(_lines(text), 1):
            if source := source.strip("\ufeff \t\r\n"):
                yield f"line {line}", _row(parse(source, line), f"{path}, line {line}")

    # Either layout turns up under either extension, so the first two lines decide.
    head = [*itertools.islice(filter(None, map(str.strip, _lines(text))), 2)]
    if head[0].startswith("{") and head[0].endswith("}") and len(head) > 1:
        return lines
    if path.suffix.lower() != ".json" and head[0][0] != "[" and head[0] != "{":
        return lines
    records = records_in(document := parse(text, 1), path)
    places = [f"record {index}" for index in range(1, len(records) + 1)]
    if records is document:
        starts = zip(places, _starts(text), strict=False)
        places = [f"line {line} ({place})" for place, line in starts]
    return lambda: (
        (place, _row(record, f"{path}, {place}"))
        for place, record in zip(places, records, strict=True)
    )


def _row(record: Plain, place: str) -> dict[str, Plain]:
    row = flatten(record, place)
    level: list[Plain] = [row]
    for _ in range(MAX_DEPTH):
        inner = (each.values() if isinstance(each, dict) else each for each in level)
        if not (level := [part for parts in inner for part in parts if type(part) in (dict, list)]):
            return row
    raise UsageError(f"{place}: {_TOO_DEEP}")


def _starts(text: str) -> Iterator[int]:
    """Yield the line on which each item of a valid JSON array starts."""
    line, start, end, skip = 1, 0, text.index("[") + 1, json.JSONDecoder().raw_decode
    while found := re.compile(r"[^\s,]").search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        yield line
        end = skip(text, start)[1]


def _object(pairs: list[tuple[str, Plain]]) -> dict[str, Plain]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError(f"an object has the key {commonest(name for name, _ in pairs)!r} twice")
    return found


_decode = json.JSONDecoder(object_pairs_hook=_object, parse_constant=lambda _: None).decode


def _delimited(path: Path, text: str, wanted: Collection[str]) -> Callable[[], Records]:
    for line, source in enumerate(_lines(text) if len(text) > MAX_LINE else (), 1):
        if len(source) > MAX_LINE:
            raise UsageError(
                f"{path}, line {line}: the limit for a line is {MAX_LINE:,} characters."
                " Put each row on its own line, or save the rows as JSONL."
            )

    def cells(delimiter: str, **dialect: Any) -> Cells:
        pad = delimiter != "\t"  # As typed by hand: a, "b, c"
        reader = csv.reader(_lines(text), delimiter=delimiter, skipinitialspace=pad, **dialect)
        line = 1
        try:
            while (row := _next_row(reader)) is not None:
                if any(map(str.strip, row)):
                    yield line, row
                line = reader.line_num + 1
        except csv.Error as error:
            raise UsageError(
                f"{path}, line {line}: a quotation mark is out of place ({error})."
                ' Put the whole cell in quotes, and write any " inside it twice.'
            ) from None

    order = ",\t;|" if path.suffix.lower() == ".csv" else "\t,;|"
    headers = {delimiter: find_header(cells(delimiter), wanted) for delimiter in order}
    delimiter = max(order, key=lambda delimiter: headers[delimiter][:2])
    matches, _, start = headers[delimiter]
    first = next(_lines(text)).rstrip().split("\t")
    if not matches and len(first) == 2 and number(first[1]) is not None:
        # MGSM has no header, and takes quotation marks as they stand.
        header = [(0, ["question", "answer"])]
        return lambda: table(path, itertools.chain(header, cells("\t", quoting=csv.QUOTE_NONE)), 0)
    head = [row for _, row in itertools.islice(cells(","), 2)]
    if not matches and all(len(row) == 6 and row[5] in ("A", "B", "C", "D") for row in head):
        header = [(0, ["question", "A", "B", "C", "D", "answer"])]  # Nor has MMLU.
        return lambda: table(path, itertools.chain(header, cells(",", strict=True)), 0)
    if delimiter == "\t" and re.search(r'(?:^|\t)"[^"\t\n]*"[^"\t\r\n]', text, re.MULTILINE):
        # Most programs quote nothing between tabs, so a cell may start with a quotation.
        return lambda: table(path, cells(delimiter, quoting=csv.QUOTE_NONE), start)

    def records() -> Records:
        return table(path, cells(delimiter, strict=True), start)

    return Semicolons(records) if delimiter == ";" else records


def _next_row(reader: Iterator[list[str]]) -> list[str] | None:
    """Read a row with cells of any length. That limit is the whole process's, so it is put back."""
    with _csv_lock:
        limit = csv.field_size_limit(MAX_BYTES)
        try:
            return next(reader, None)
        finally:
            csv.field_size_limit(limit)
