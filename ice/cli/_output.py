"""Standard output holds the result alone; everything else goes to standard error."""

import contextlib
import json
import logging
import sys
import time
from typing import Any

from ice._text import printable, shorten
from ice._values import MARK, Answer, Plain, capture

SHOWN_ROWS = 10


class NoticeHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Standard error may be on a full disk, and the store's writer must outlive that.
        with contextlib.suppress(OSError):
            say(self.format(record))


def say(text: str) -> None:
    """Tell the user something that is not the result."""
    print(printable(text), file=sys.stderr, flush=True)


def printing_aside() -> contextlib.AbstractContextManager[object]:
    """Send what a recipe prints to standard error, as it is not the result."""
    return contextlib.redirect_stdout(sys.stderr)


def print_result(result: object) -> None:
    """Print a string as it is, and anything else as Python would write it. Name its sources."""
    from pprint import pformat

    text = result if isinstance(result, str) else pformat(result, width=100, sort_dicts=False)
    print(printable(text), flush=True)
    if sources := details_of(result).get("sources"):
        from ice.recipes import citation

        for hit in sources:
            say(citation(hit))


def details_of(result: object) -> dict[str, Any]:
    """Return an answer's sources, confidence and actions. Any other result has none."""
    return result.details if isinstance(result, Answer) else {}


def print_json(value: object) -> None:
    print(json.dumps(_familiar(capture(value, whole=True)), indent=2))


def _familiar(value: Plain) -> Plain:
    """Write sets as lists and number keys as strings, as a reader of JSON expects."""
    if isinstance(value, list):
        return [_familiar(item) for item in value]
    if not isinstance(value, dict):
        return value
    if value.get(MARK) == "set":
        return _familiar(value["items"])
    if value.get(MARK) == "dict":
        named = {k if isinstance(k, str) else json.dumps(k): item for k, item in value["items"]}
        value = named if len(named) == len(value["items"]) else value
    return {key: _familiar(item) for key, item in value.items()}


def preview(value: Plain, width: int) -> str:
    """Show a stored value on one line."""
    text = value if isinstance(value, str) else json.dumps(_familiar(value), ensure_ascii=False)
    return shorten(printable(shorten(text, width)), width)


def moment(when: float) -> str:
    return time.strftime("%m-%d %H:%M", time.localtime(when))


def duration(started: float, ended: float | None) -> str:
    if ended is None:
        return ""
    seconds = ended - started
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


def print_table(header: list[str], rows: list[list[str]]) -> None:
    """Print short, printable cells in aligned columns."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, *rows):
        print("  ".join(map(str.ljust, row, widths)).rstrip())
