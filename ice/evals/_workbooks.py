"""Read a workbook's sheet as it looks."""

import logging
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from ice.errors import UsageError
from ice.evals._grids import Cells, find_header, table
from ice.evals._layouts import Records, check_size
from ice.paper import cell_text

MAX_UNPACKED = 100_000_000
"""Bytes in a workbook, pictures aside. It is far slower to read than text."""
MAX_PACKING = 100
"""How many times its size a workbook may unpack to, once past a tenth of `MAX_UNPACKED`."""

_HEADER_WITHIN_SHEET = 100
_LAST_ROW = 2**20  # Excel's
_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")

logger = logging.getLogger("ice")


def from_workbook(path: Path, wanted: Collection[str]) -> Callable[[], Records]:
    import openpyxl
    from openpyxl.utils import range_boundaries

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            _check_unpacked(path, (archive := zipfile.ZipFile(file)).infolist())
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            shown = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            headers = [find_header(_top(sheet), wanted) for sheet in shown]
            best = max(range(len(shown)), key=lambda index: headers[index][0])
            # Read this way, which is the only quick one, openpyxl does not report merged cells.
            source = archive.read(shown[best]._worksheet_path)  # type: ignore[attr-defined]
            merged = [range_boundaries(each.decode()) for each in _MERGED.findall(source)]
            rows = list(_sheet(path, shown[best], headers[best][2], merged))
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
    return lambda: table(path, iter(rows), headers[best][2], "row")


def _check_unpacked(path: Path, parts: list[zipfile.ZipInfo]) -> None:
    size = sum(part.file_size for part in parts if not part.filename.startswith("xl/media/"))
    limit = min(max(MAX_PACKING * path.stat().st_size, MAX_UNPACKED // 10), MAX_UNPACKED)
    if size > limit:
        raise UsageError(
            f"{path} unpacks to {size:,} bytes, and the limit for a workbook of its size is"
            f" {limit:,}. Save the sheet as CSV."
        )


def _top(sheet: Any) -> Cells:
    """Yield the rows among which to look for a header."""
    sheet.reset_dimensions()  # Some programs record a wrong size, which would hide rows.
    for line, cells in enumerate(sheet.iter_rows(max_row=_HEADER_WITHIN_SHEET), 1):
        if any(map(str.strip, row := [cell_text(cell) for cell in cells])):
            yield line, row


def _sheet(path: Path, sheet: Any, start: int, merged: list[Any]) -> Cells:
    """Yield the cells of the columns that have a name: a stray one may be 16,000 columns away.

    A cell that is merged down several rows belongs to each.
    """
    header = next((row for line, row in _top(sheet) if line >= start), [])
    named = [index for index, name in enumerate(header) if name.strip()]
    starting = defaultdict(list)
    for left, top, _, bottom in merged:
        starting[top].append((left - 1, bottom))
    carried: dict[int, tuple[str, int]] = {}
    size = 0
    for line, cells in enumerate(sheet.iter_rows(), 1):
        if line > _LAST_ROW:
            raise ValueError(f"it has a row past {_LAST_ROW:,}")
        texts = {at: cell_text(cells[at]) for at in named if at < len(cells)} if cells else {}
        if not any(map(str.strip, texts.values())):
            continue
        for at, bottom in starting.get(line, ()) if line > start else ():
            carried[at] = texts.get(at, ""), bottom
        texts |= {at: text for at, (text, bottom) in carried.items() if line <= bottom}
        row = [texts.get(at, "") for at in named]
        size += sum(map(len, row)) + 8 * len(row)  # One stored text may fill many cells.
        check_size(path, size)
        yield line, row
