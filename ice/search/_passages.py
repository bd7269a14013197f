"""Gather a document's blocks into passages that are short, and can be understood alone."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from ice._text import shorten
from ice.paper import Block

SCRAP = 300
"""A passage of fewer characters takes in what follows it."""
USUAL = 900
"""Blocks are gathered up to this size, and what must be cut is cut to it."""
LONGEST = {"prose": 1200, "row": 1500, "record": 1500, "code": 4000}
"""A block of up to this size stays whole."""
TITLE_CHARACTERS = 200

_WIDE = re.compile("[\u3000-\u9fff\uac00-\ud7a3]")
_BREAKS = (r"\n\s*\n", r"[.!?]\s|[。！？।؟]", r"\n", r"\s|[，、]")


class Passage(NamedTuple):
    title: str
    text: str
    place: str


def passages(name: str, outline: Iterable[tuple[Sequence[str], Block]]) -> Iterator[Passage]:
    """`outline` has each block with its headings. One that has none takes the document's `name`."""
    for (headings, _), section in groupby(outline, lambda pair: (pair[0], pair[1].page)):
        pieces = (piece for _, block in section for piece in _pieces(block))
        for group in _gathered(pieces):
            first = group[0]
            title = first.label if first.kind == "record" else _path(headings)
            yield Passage(shorten(title or name, TITLE_CHARACTERS), _joined(group), first.place)


def _path(headings: Sequence[str]) -> str:
    """Where they do not all fit, the innermost say most."""
    while len(headings) > 1 and len(" > ".join(headings)) > TITLE_CHARACTERS:
        headings = headings[1:]
    return " > ".join(headings)


def _gathered(blocks: Iterable[Block]) -> Iterable[list[Block]]:
    groups: Iterable[list[Block]] = ([block] for block in blocks)
    for belongs in (_is_introduced, _fills_up, _is_left_over):
        groups = _merged(groups, belongs)
    return groups


def _merged(
    groups: Iterable[list[Block]], belongs: Callable[[list[Block], list[Block]], bool]
) -> Iterator[list[Block]]:
    """Add each group to the one before it, if it `belongs` there."""
    before: list[Block] = []
    for group in groups:
        if before and not belongs(group, before):
            yield before
            before = []
        before += group
    if before:
        yield before


def _is_introduced(group: list[Block], before: list[Block]) -> bool:
    """Keep code, and whatever a colon announces, with the prose before it."""
    announced = before[-1].text.endswith((":", "：")) and _size(*before) < USUAL
    return before[-1].kind == "prose" and (group[0].kind == "code" or announced)


def _fills_up(group: list[Block], before: list[Block]) -> bool:
    if group[0].kind == "record":
        return False
    size, goes_on = _size(*before), group[0].kind == "code" or (group[0].label and before[-1].label)
    return size < SCRAP // 3 or (size + _size(*group) <= USUAL and (size < SCRAP or bool(goes_on)))


def _is_left_over(group: list[Block], before: list[Block]) -> bool:
    fits = _size(*before, *group) <= USUAL + SCRAP // 2
    return fits and _size(*group) < SCRAP // 2 and group[0].kind != "record"


def _joined(group: list[Block]) -> str:
    text = ""
    for block in group:
        listed = block.kind == "row" or (block.kind == "prose" and block.label)
        text += ("\n" if listed else "\n\n") + (block.label if listed else "") + block.text
    return text.lstrip("\n")


def _pieces(block: Block) -> Iterator[Block]:
    """Tidy a block's spaces, and cut a long one into even pieces, at the best breaks."""
    text, size = block.text, _size(block)
    count = math.ceil(size / USUAL) if size > LONGEST[block.kind] else 1
    breaks = _BREAKS[::2] if block.kind == "code" else _BREAKS
    start = 0
    for left in range(count, 0, -1):
        length = (len(text) - start) // left
        end = _break(text, start + length, length // 3, breaks) if left > 1 else len(text)
        piece = text[start:end]
        if piece.strip():
            yield replace(block, text=_tidied(piece, block.kind))
        if block.line and block.kind != "record":
            block = replace(block, line=block.line + piece.count("\n"), label="")
        start = end


def _break(text: str, near: int, reach: int, breaks: Sequence[str]) -> int:
    for pattern in breaks:
        if ends := [
            m.end() for m in re.compile(pattern).finditer(text, near - reach, near + reach)
        ]:
            return min(ends, key=lambda end: abs(end - near))
    return near


def _tidied(text: str, kind: str) -> str:
    if kind == "code" or (kind == "record" and "\n" in text.strip()):
        return text.strip("\n").rstrip()
    return " ".join(text.split())


def _size(*blocks: Block) -> int:
    """A Chinese, Japanese or Korean character says about as much as three letters."""
    texts = (block.text for block in blocks)
    return sum(
        len(text) + (0 if text.isascii() else 2 * len(_WIDE.findall(text))) for text in texts
    )
