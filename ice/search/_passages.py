"""Gather a document's blocks into passages that are short, and can be understood alone."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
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


def _gathered(blocks: Iterable[Block]) -> Iterator[list[Block]]:
    held: list[Block] = []
    for group in _filled(_introduced(blocks)):
        fits = held and _size(*held, *group) <= USUAL + SCRAP // 2
        if fits and _size(*group) < SCRAP // 2 and group[0].kind != "record":
            held += group
            continue
        if held:
            yield held
        held = group
    if held:
        yield held


def _introduced(blocks: Iterable[Block]) -> Iterator[list[Block]]:
    """Keep code, and whatever a colon announces, with the prose before it."""
    unit: list[Block] = []
    for block in blocks:
        announced = unit and unit[-1].text.endswith((":", "：")) and _size(*unit) < USUAL
        if unit and not (unit[-1].kind == "prose" and (block.kind == "code" or announced)):
            yield unit
            unit = []
        unit.append(block)
    if unit:
        yield unit


def _filled(units: Iterable[list[Block]]) -> Iterator[list[Block]]:
    group: list[Block] = []
    for unit in units:
        if group and not _belongs(unit, group):
            yield group
            group = []
        group += unit
    if group:
        yield group


def _belongs(unit: list[Block], group: list[Block]) -> bool:
    if unit[0].kind == "record":
        return False
    size, goes_on = _size(*group), unit[0].kind == "code" or (unit[0].label and group[-1].label)
    return size < SCRAP // 3 or (size + _size(*unit) <= USUAL and (size < SCRAP or bool(goes_on)))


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
