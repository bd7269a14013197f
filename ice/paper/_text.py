"""Find the blocks of a plain text or Markdown file."""

import html
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ice.paper._paragraph import Block, heading_level

if TYPE_CHECKING:
    from markdown_it.token import Token

_RULE = re.compile(r"^([-=_*~])\1{2,}$", re.MULTILINE)
_FRONT_MATTER = re.compile(r"\A(---|\+\+\+) *\n[\w-]+ ?[:=].*?\n\1 *\n", re.DOTALL)


def text_blocks(text: str) -> Iterator[Block]:
    """Split on blank lines or, in a file that has none, on every line that ends a sentence."""
    text = "\n".join(line.strip() for line in text.strip().splitlines())
    gap = r"\n{2,}" if "\n\n" in text else r"\n{2,}|(?<=[.!?])\n"
    for block in re.split(gap, _RULE.sub("", text).strip()):
        first, _, rest = block.partition("\n")
        level = heading_level(first)
        # A heading may sit right on its paragraph, but a wrapped sentence or a list is no heading.
        if level and not rest[:1].islower() and not rest[:1].isdigit():
            yield Block(first, level)
            yield Block(rest)
        else:
            yield Block(block)


def markdown_blocks(text: str) -> Iterator[Block]:
    """Keep the words of headings, paragraphs, items, rows, code and HTML, without their markup."""
    from markdown_it import MarkdownIt

    text = _FRONT_MATTER.sub("", re.sub(r"\r\n?", "\n", text))
    tokens = MarkdownIt().enable("table").parse(text)
    columns: list[str] = []
    cells: list[str] = []
    for before, token in zip([None, *tokens], tokens, strict=False):
        opened = before.type if before else ""
        if opened == "th_open":
            columns.append(_words(token))
        elif opened == "td_open":
            cells.append(_words(token))
        elif token.type == "tr_close":  # A row is found and read alone, so it names its columns.
            named = (f"{a}: {b}" if a else b for a, b in zip(columns, cells, strict=False) if b)
            yield Block("; ".join(named))
            cells = []
        elif token.type == "table_close":
            yield Block("; ".join(columns) if opened == "thead_close" else "")
            columns = []
        else:
            level = int(before.tag[1]) if before and opened == "heading_open" else None
            yield Block(_words(token), level)


def _words(token: "Token") -> str:
    if token.children:
        return "".join(map(_words, token.children))
    if token.type.endswith("break"):
        return " "
    if token.type == "html_block":
        return html.unescape(re.sub(r"(?s)<!--.*?(-->|\Z)|<[^<>]*>", " ", token.content))
    if token.type == "html_inline":
        return " " if token.content.lower().startswith("<br") else ""
    return token.content
