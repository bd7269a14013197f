"""Find the blocks of a plain text file."""

import re
from collections.abc import Iterator

from ice.paper._block import Block
from ice.paper._paragraph import heading_level

_RULE = re.compile(r"([-=_*~])\1{2,}")
_BLANK_LINE = re.compile(r"\S[^\S\n]*\n\s*\n[^\S\n]*\S")
_MARKED_HEADING = re.compile(r"(#{1,6}) +(.+)")


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    return enumerate((match[1] for match in re.finditer(r"(.*)\n?", text)), 1)


def text_blocks(text: str) -> Iterator[Block]:
    for number, lines in _paragraphs(text):
        rest = "\n".join(lines[1:])
        if marked := _MARKED_HEADING.fullmatch(lines[0]):
            yield Block(marked[2], len(marked[1]), line=number)
        # A heading may sit right on its paragraph, but a wrapped sentence or a list is no heading.
        elif (level := heading_level(lines[0])) and not (rest[:1].islower() or rest[:1].isdigit()):
            yield Block(lines[0], level, line=number)
        else:
            yield Block("\n".join(lines), line=number)
            continue
        yield Block(rest, line=number + 1)


def _paragraphs(text: str) -> Iterator[tuple[int, list[str]]]:
    """Split on blank lines or, in a file that has none, on every line that ends a sentence."""
    endings = () if _BLANK_LINE.search(text) else tuple(".!?。！？")
    lines: list[str] = []
    for number, line in numbered_lines(text + "\n"):
        line = "" if _RULE.fullmatch(line.strip()) else line.strip()
        if lines and (not line or lines[-1].endswith(endings)):
            yield number - len(lines), lines
            lines = []
        if line:
            lines.append(line)
