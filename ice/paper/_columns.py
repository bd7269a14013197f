"""Read down each column, where a PDF draws its columns side by side, a row at a time."""

import statistics
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import TypeAlias

from ice.paper._layout import Line

Row: TypeAlias = tuple[Line, list[Line]]
"""A line as it was drawn, and the pieces that wide gaps cut it into."""
Span: TypeAlias = tuple[float, float]


def by_column(rows: Sequence[Row]) -> Iterator[Line]:
    start = 0
    while start < len(rows):
        end, spans = _band(rows, start)
        pieces = [piece for _, cut in rows[start:end] for piece in cut]
        columns = [[p for p in pieces if left <= p.left <= right] for left, right in spans]
        deep = len(columns) > 1 and all(len(column) > 2 for column in columns[:-1])
        if deep and sum(map(len, columns)) == len(pieces) and all(map(_is_prose, columns)):
            yield from chain.from_iterable(columns)
        else:  # A table is read across.
            yield from (line for line, _ in rows[start:end])
        start = end


def _band(rows: Sequence[Row], start: int) -> tuple[int, list[Span]]:
    """Find where the rows that share the same gutters end, and what lies between the gutters."""
    spans, end = _merged([], rows[start][1]), start + 1
    for line, pieces in islice(rows, end, None):
        drop = rows[end - 1][0].baseline - line.baseline
        wider = _merged(spans, pieces)
        # The first rows may be lines of one column, or have chance gaps between words.
        changed = len(wider) != len(spans) and end - start > 2
        if len(wider) < 2 or changed or not -0.5 * line.size < drop < 3 * line.size:
            break
        spans, end = wider, end + 1
    return end, spans


def _merged(spans: list[Span], pieces: list[Line]) -> list[Span]:
    merged: list[Span] = []
    for left, right in sorted([*spans, *((piece.left, piece.right) for piece in pieces)]):
        if merged and left <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(right, merged[-1][1])
        else:
            merged.append((left, right))
    return merged


def _is_prose(column: list[Line]) -> bool:
    """Unlike a table's cells, its lines are long and of one length, and run on."""
    widths = [line.right - line.left for line in column]
    long = statistics.median_high(widths) > max(0.75 * max(widths), 8 * column[0].size)
    opening = sum(line.text[0].isupper() or line.text[0].isdigit() for line in column[1:])
    return long and opening <= 0.6 * (len(column) - 1)
