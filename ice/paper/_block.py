"""What the reader of any format gives: blocks of text, in order, each with its place."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, zip_longest
from typing import Literal, TypeAlias

Warn: TypeAlias = Callable[[str], None]
"""Is told which part of a file was left out, in words that follow the file's name."""

CODE_FONT = re.compile(r"courier|mono(?!type)|consol|menlo|monaco|cmtt|sftt", re.IGNORECASE)
EXPONENT = re.compile(r"[-−+]?\d")
"""Raised text that starts so is given a "^", or a thousand would read as 103."""

# Sphinx's directives, in reStructuredText and in Markdown.
CODE_DIRECTIVE = re.compile(
    r"code(-block|-cell)?|sourcecode|doctest|test(code|output)|ipython|math|\w+:(example|run)"
)
DEFINING_DIRECTIVE = re.compile(
    r"(\w+:|auto)?(function|class|\w*method|attribute|data|exception|option|envvar|confval|setting)"
)
TEXTLESS_DIRECTIVE = re.compile(
    "toctree|contents|index|(literal)?include|raw|highlight|(current)?module|meta|image"
)

_TITLE_ROWS = 10
_HOME_PAGE = re.compile(r"https?://[^/\s]+(/[^/\s#?]+){0,2}/?|mailto:[^\s?]+")
_DOWNLOAD = re.compile(
    r"(?i)https?://\S*(/(downloads?|releases|install\w*)\b[^\s#]*"
    r"|\.(zip|gz|tgz|xz|exe|msi|dmg|pkg|deb|rpm|whl|jar|apk|iso|pdf))"
)
_LONGEST_ADDRESS = 200


class Unreadable(Exception):
    """Says what is wrong with a file and what to do, in words that follow its name."""


@dataclass(frozen=True)
class Block:
    """A paragraph, a piece of code, a table's row, or a heading, which has a `level` from 1.

    A heading with no text ends the section of its level.
    """

    text: str
    level: int | None = None
    page: int | None = None
    line: int | None = None
    part: str | None = None
    """The place, where it is no line or page, such as `slide=2`."""
    kind: Literal["prose", "code", "row", "record"] = "prose"
    label: str = ""
    """An item's bullet or number, or the title of a record, which stands under no heading."""

    @property
    def place(self) -> str:
        """What follows the file's name in a citation."""
        if self.page or self.part:
            return f"#{self.part or f'page={self.page}'}"
        return f":{self.line}" if self.line else ""


Row: TypeAlias = tuple[Sequence[str], Block]
"""A row's cells, and an empty block that has its place."""


def address_after(words: str, url: str) -> str:
    """Return what to put after a link's words: its address, if that is worth a model's reading.

    That of a site, a project or a download is. One deep in another site is mostly a reference.
    """
    address = url.removeprefix("mailto:")
    if len(url) > _LONGEST_ADDRESS or not (_HOME_PAGE.fullmatch(url) or _DOWNLOAD.fullmatch(url)):
        return ""
    is_said = address.split("://")[-1].strip("/") in words
    return f" ({address})" if words.strip() and not is_said else ""


def facts_among(options: str) -> str:
    """Return those of a directive's options that describe a setting, and not the page's layout."""
    return "; ".join(re.findall(r"(?m)^ *:?((?:type|default|value): .+)", options))


def has_header(options: str) -> bool:
    """Say whether a list-table's options make its first row a header."""
    return bool(re.search(r"header-rows: *[1-9]", options))


def table_blocks(
    rows: Iterable[Row], *, headed: bool = True, sheet: bool = False
) -> Iterator[Block]:
    """Give each row the names of its columns, since it is found and read alone.

    In a `sheet`, the header may have two rows.
    """
    tidied = (([" ".join(cell.split()) for cell in cells], place) for cells, place in rows)
    filled = ((cells, place) for cells, place in tidied if any(cells))
    top = list(islice(filled, _TITLE_ROWS))
    widths = [sum(map(bool, cells)) for cells, _ in top]
    # A title above the header fills few of its row's cells.
    start = next((at for at, width in enumerate(widths) if 2 * width > max(widths)), 0)
    if widths[:1] == [1] and top[0][0][1:2] and not top[0][0][0]:  # Its corner is empty.
        start = 0
    header = top[start][0] if headed and len(top) > start + 1 else []
    if sheet and _has_groups([cells for cells, _ in top[start : start + 3]]):
        groups, header, last = header, [], ""
        for group, name in zip_longest(groups, top.pop(start + 1)[0], fillvalue=""):
            last = group or last
            header = [*header, f"{last} {name}".strip()]
    for cells, place in top[:start]:
        yield replace(place, text="; ".join(filter(None, cells)))
    for cells, place in chain(top[start + bool(header) :], filled):
        named = (f"{a}: {b}" if a else b for a, b in zip_longest(header, cells) if b)
        yield replace(place, text=("; " if header else " | ").join(named), kind="row")


def _has_groups(rows: list[Sequence[str]]) -> bool:
    """Say whether a row with gaps stands over a full row of names, and that over figures."""
    if len(rows) < 3:
        return False
    groups, names, first = rows
    named = all(name and not re.search(r"\d", name) for name in names)
    gaps = sum(map(bool, groups[1:])) < len(names) - 1
    return gaps and named and any(cell[:1].isdigit() for cell in first)
