"""Read a data file as records, each with the place to name if it is broken."""

import csv
import datetime
import itertools
import json
import logging
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

from ice._text import decode_text
from ice._values import Plain
from ice.errors import UsageError
from ice.evals._columns import column_key
from ice.evals._layouts import flatten, records_in
from ice.evals._quantities import number

MAX_BYTES = 1_000_000_000
MAX_LINE = 10_000_000
"""Characters in a line of CSV or TSV."""
MAX_DEPTH = 100
MAX_UNPACKED = 100_000_000
"""Bytes in a workbook, pictures aside. It is far slower to read than text."""
MAX_PACKING = 100
"""How many times its size a workbook may unpack to, once past a tenth of `MAX_UNPACKED`."""

_HEADER_WITHIN = 20
_HEADER_WITHIN_SHEET = 100
_LAST_ROW = 2**20  # Excel's
_TOO_DEEP = f"lists and objects are nested more than {MAX_DEPTH} deep. Flatten them."

logger = logging.getLogger("ice")

Records: TypeAlias = Iterator[tuple[str, dict[str, Plain]]]
_Cells: TypeAlias = Iterator[tuple[int, list[str]]]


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
    if suffix not in (".csv", ".tsv", ".tab", ".txt", ".json", ".jsonl", ".ndjson", ".xlsx"):
        raise UsageError(f"Cannot read {path}. Save it as .csv, .tsv, .json, .jsonl or .xlsx.")
    if not path.is_file():  # A pipe or a device may never end.
        raise UsageError(f"{path} is not a file. Save its rows in one.")
    _check_size(path, size)
    if suffix == ".xlsx":
        return _workbook(path, wanted)
    text = decode_text(path.read_bytes())
    if text and "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise UsageError(f"{path}, line {line}: a NUL character is not text. Save it as UTF-8.")
    if text is None:
        raise UsageError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    if not text or text.isspace():
        raise UsageError(f"{path} is empty. It needs a row for each question.")
    return _json(path, text) if "json" in suffix else _delimited(path, text, wanted)


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise UsageError(f"{path} holds too much: the limit is 1 GB. Split it.")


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
        raise ValueError(f"an object has the key {_commonest(name for name, _ in pairs)!r} twice")
    return found


def _commonest(names: Iterable[str]) -> str:
    return Counter(names).most_common(1)[0][0]


_decode = json.JSONDecoder(object_pairs_hook=_object, parse_constant=lambda _: None).decode


def _delimited(path: Path, text: str, wanted: Collection[str]) -> Callable[[], Records]:
    csv.field_size_limit(MAX_BYTES)
    for line, source in enumerate(_lines(text) if len(text) > MAX_LINE else (), 1):
        if len(source) > MAX_LINE:
            raise UsageError(
                f"{path}, line {line}: the limit for a line is {MAX_LINE:,} characters."
                " Put each row on its own line, or save the rows as JSONL."
            )

    def cells(delimiter: str, **dialect: Any) -> _Cells:
        pad = delimiter != "\t"  # As typed by hand: a, "b, c"
        reader = csv.reader(_lines(text), delimiter=delimiter, skipinitialspace=pad, **dialect)
        line = 1
        try:
            for row in reader:
                if any(map(str.strip, row)):
                    yield line, row
                line = reader.line_num + 1
        except csv.Error as error:
            raise UsageError(
                f"{path}, line {line}: a quotation mark is out of place ({error})."
                ' Put the whole cell in quotes, and write any " inside it twice.'
            ) from None

    order = ",\t;|" if path.suffix.lower() == ".csv" else "\t,;|"
    headers = {delimiter: _find_header(cells(delimiter), wanted) for delimiter in order}
    delimiter = max(order, key=lambda delimiter: headers[delimiter][:2])
    matches, _, start = headers[delimiter]
    first = next(_lines(text)).rstrip().split("\t")
    if not matches and len(first) == 2 and number(first[1]) is not None:
        # MGSM has no header, and takes quotation marks as they stand.
        header = [(0, ["question", "answer"])]
        return lambda: _table(path, itertools.chain(header, cells("\t", quoting=csv.QUOTE_NONE)), 0)
    if delimiter == "\t" and re.search(r'(?:^|\t)"[^"\t\n]*"[^"\t\r\n]', text, re.MULTILINE):
        # Most programs quote nothing between tabs, so a cell may start with a quotation.
        return lambda: _table(path, cells(delimiter, quoting=csv.QUOTE_NONE), start)
    return lambda: _table(path, cells(delimiter, strict=True), start)


def _find_header(rows: _Cells, wanted: Collection[str]) -> tuple[int, int, int]:
    """Return the likeliest header's number of wanted names, its width and its line."""
    candidates = [
        (len({*map(column_key, row)} & {*wanted}), sum(map(bool, map(str.strip, row))), line)
        for line, row in itertools.islice(rows, _HEADER_WITHIN)
    ]
    if not any(matches for matches, _, _ in candidates):
        return next((each for each in candidates if each[1] > 1), (0, 1, 0))
    return max(candidates, key=lambda candidate: candidate[0])


def _table(path: Path, rows: _Cells, start: int, unit: str = "line") -> Records:
    rows = itertools.dropwhile(lambda row: row[0] < start, rows)
    line, header = next(rows, (0, []))
    names = [name.strip() for name in header]
    keys = [column_key(name) for name in names if name]
    if len(set(keys)) < len(keys):
        key = _commonest(keys)
        twice = next(name for name in names if name and column_key(name) == key)
        raise UsageError(f"{path}, {unit} {line}: two columns are called {twice!r}. Rename one.")
    width = max((index + 1 for index, name in enumerate(names) if name), default=0)
    for line, row in rows:
        if row == header:  # Files that were joined end to end.
            continue
        if len(row) < width or any(map(str.strip, row[len(names) :])):
            raise UsageError(
                f"{path}, line {line}: the header has {width} column{'s' * (width != 1)}, but this"
                f" row has {len(row)}. Add what is missing, or put quotes round a cell with"
                " a separator."
            )
        record = {name: cell.strip() for name, cell in zip(names, row, strict=False) if name}
        yield f"{unit} {line}", flatten(record, "")


def _workbook(path: Path, wanted: Collection[str]) -> Callable[[], Records]:
    import openpyxl

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            _check_unpacked(path, zipfile.ZipFile(file).infolist())
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            shown = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            headers = [_find_header(_top(sheet), wanted) for sheet in shown]
            best = max(range(len(shown)), key=lambda index: headers[index][0])
            rows = list(_sheet(path, shown[best], headers[best][2]))
    except (UsageError, OSError, MemoryError):
        raise
    except Exception as error:  # A damaged workbook fails in many ways, from zip to XML.
        raise UsageError(
            f"{path} is not a workbook that can be read ({error}). Save it again, or as CSV."
        ) from None
    if sum(header[0] == headers[best][0] > 0 for header in headers) > 1:
        logger.warning(
            "Several sheets of %s hold rows. Only %r is read: to read another, move it first.",
            *(path, shown[best].title),
        )
    return lambda: _table(path, iter(rows), headers[best][2], "row")


def _check_unpacked(path: Path, parts: list[zipfile.ZipInfo]) -> None:
    size = sum(part.file_size for part in parts if not part.filename.startswith("xl/media/"))
    limit = min(max(MAX_PACKING * path.stat().st_size, MAX_UNPACKED // 10), MAX_UNPACKED)
    if size > limit:
        raise UsageError(
            f"{path} unpacks to {size:,} bytes, and the limit for a workbook of its size is"
            f" {limit:,}. Save the sheet as CSV."
        )


def _top(sheet: Any) -> _Cells:
    """Yield the rows among which to look for a header."""
    sheet.reset_dimensions()  # Some programs record a wrong size, which would hide rows.
    for line, cells in enumerate(sheet.iter_rows(max_row=_HEADER_WITHIN_SHEET), 1):
        if any(map(str.strip, row := [_shown(cell) for cell in cells])):
            yield line, row


def _sheet(path: Path, sheet: Any, start: int) -> _Cells:
    """Yield the cells of the columns that have a name: a stray one may be 16,000 columns away."""
    header = next((row for line, row in _top(sheet) if line >= start), [])
    named = [index for index, name in enumerate(header) if name.strip()]
    size = 0
    for line, cells in enumerate(sheet.iter_rows(), 1):
        if line > _LAST_ROW:
            raise ValueError(f"it has a row past {_LAST_ROW:,}")
        row = [_shown(cells[at]) if at < len(cells) else "" for at in named] if cells else []
        if any(map(str.strip, row)):
            size += sum(map(len, row)) + 8 * len(row)  # One stored text may fill many cells.
            _check_size(path, size)
            yield line, row


def _shown(cell: Any) -> str:
    """Return a cell as text, keeping the zeros and the per cent sign that its format shows."""
    value = cell.value
    if isinstance(value, str):  # Excel writes the carriage return of a line break by its code.
        return value.replace("_x000D_", "")
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, bool) or not isinstance(value, (int, float)):
        return "" if value is None else str(value)
    style = cell.number_format or ""
    if style.endswith("%"):
        return f"{value * 100:.15g}%"
    text = str(value) if isinstance(value, int) else f"{value:.15g}"
    return text.zfill(len(style)) if set(style) == {"0"} else text
