"""Turn a grid of text, from a CSV file or a sheet, into records."""

import itertools
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

from ice.errors import UsageError
from ice.evals._columns import column_key
from ice.evals._layouts import Records, flatten

_HEADER_WITHIN = 20

Cells: TypeAlias = Iterator[tuple[int, list[str]]]
"""Each row that holds anything, with its line."""


def find_header(rows: Cells, wanted: Collection[str]) -> tuple[int, int, int]:
    """Return the likeliest header's number of wanted names, its width and its line."""
    candidates = [
        (len({*map(column_key, row)} & {*wanted}), sum(map(bool, map(str.strip, row))), line)
        for line, row in itertools.islice(rows, _HEADER_WITHIN)
    ]
    if not any(matches for matches, _, _ in candidates):
        return next((each for each in candidates if each[1] > 1), (0, 1, 0))
    return max(candidates, key=lambda candidate: candidate[0])


def table(path: Path, rows: Cells, start: int, unit: str = "line") -> Records:
    rows = itertools.dropwhile(lambda row: row[0] < start, rows)
    line, header = next(rows, (0, []))
    names = [name.strip() for name in header]
    keys = [column_key(name) for name in names if name]
    if len(set(keys)) < len(keys):
        key = commonest(keys)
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


def commonest(names: Iterable[str]) -> str:
    return Counter(names).most_common(1)[0][0]
