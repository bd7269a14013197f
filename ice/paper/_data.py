"""Find the blocks of a file of records: JSON Lines or CSV."""

import csv
import io
import json
from collections.abc import Iterator

from ice._text import shorten
from ice.paper._block import Block, Row, Unreadable, Warn, table_blocks
from ice.paper._text import numbered_lines

_TEXT_FIELDS = ("text", "content", "contents", "body")


def record_blocks(text: str, warn: Warn) -> Iterator[Block]:
    """A broken line costs only itself."""
    first, broken, read = "", 0, 0
    for number, line in numbered_lines(text):
        try:
            if line.strip():
                yield _record(line, number)
                read += 1
        except Unreadable as error:
            first, broken = first or f"line {number}: {error}", broken + 1
    if broken and not read:
        raise Unreadable(f"has no line that can be read; {first}")
    if broken:
        warn(f"has lines that were not read ({broken:,}); {first}")


def _record(line: str, number: int) -> Block:
    try:
        record = {key.strip().lower(): value for key, value in json.loads(line).items()}
    except (ValueError, AttributeError, RecursionError):
        raise Unreadable(
            f"{shorten(line, 40)!r} is not a JSON object. Give one whole object on each line"
        ) from None
    fields = [record[key] or "" for key in _TEXT_FIELDS if key in record]
    if not (texts := [text for text in fields if isinstance(text, str)]):
        raise Unreadable('there is no "text". Add it')
    title = str(record.get("title") or "")
    return Block(next(filter(None, texts), ""), line=number, kind="record", label=title)


def csv_blocks(text: str) -> Iterator[Block]:
    separator = max(",;\t|", key=lambda mark: _fit(text[:20_000], mark))
    return table_blocks(_rows(text, separator), sheet=True)


def _fit(sample: str, separator: str) -> tuple[int, int]:
    """Say how many rows the separator cuts into the same number of cells, and into how many."""
    widths = [len(row) for row in csv.reader(io.StringIO(sample), delimiter=separator)]
    return max(((widths.count(width), width) for width in set(widths) - {0, 1}), default=(0, 0))


def _rows(text: str, separator: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator)
    line = 1
    for cells in reader:
        yield cells, Block("", line=line)
        line = reader.line_num + 1
