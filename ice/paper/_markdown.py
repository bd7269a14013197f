"""Find the blocks of Markdown, and of a notebook."""

import functools
import json
import re
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise, takewhile

from markdown_it import MarkdownIt
from markdown_it.token import Token

from ice.paper._block import EXPONENT, Block, Row, table_blocks

_FRONT_MATTER = re.compile(
    r"\A(---|\+\+\+) *\n(?:#.*\n|\n)*[\w-]+ ?[:=](?s:.*?)\n\1 *(?:\n|\Z)",
)
_TITLE = re.compile(r"""^title ?[:=] *["']?(\w.*?)["' ]*$""", re.MULTILINE)
_TOP_HEADING = re.compile(r"\s*+(# |.+\n=)")
_ANCHOR = re.compile(r"\{ ?:? ?#[^{}]*\}$")
# MkDocs indents the text of a note or a tab, which would make it code.
_NOTE = re.compile(r'^(?:!!!|\?\?\?\+?|===) +([\w" ].*)\n((?:(?: {4}.*)?\n)+)', re.MULTILINE)
_LONGEST_OUTPUT = 600

_parser = functools.cache(lambda: MarkdownIt().enable("table"))


def markdown_blocks(text: str) -> Iterator[Block]:
    """Keep the words of headings, paragraphs, items, rows, code and HTML, without their markup."""
    if front := _FRONT_MATTER.match(text):
        # A site generator makes the page's heading from it.
        title, body = _TITLE.search(front[0]), text[front.end() :]
        heading = f"# {title[1]}" if title and not _TOP_HEADING.match(body) else ""
        text = heading + "\n" * front[0].count("\n") + body
    text = _NOTE.sub(lambda note: f"{note[1].strip()}:\n{textwrap.dedent(note[2])}", text + "\n")
    tokens = iter(_parser().parse(text))
    label = ""
    for token in tokens:
        line = token.map[0] + 1 if token.map else None
        match token.type:
            case "heading_open":
                yield Block(_ANCHOR.sub("", _words(next(tokens))), int(token.tag[1]), line=line)
            case "list_item_open":
                label = f"{token.info}. " if token.info else "- "
            case "inline":
                yield Block(_words(token), line=line, label=label)
                label = ""
            case "fence" | "code_block":
                yield Block(token.content, line=line, kind="code")
            case "table_open":
                yield from table_blocks(_rows(tokens))
            case "html_block":
                from ice.paper._html import html_blocks

                yield from (replace(block, line=line) for block in html_blocks(token.content))


def notebook_blocks(text: str) -> Iterator[Block]:
    """Read each cell, and the start of the text that it gave."""
    for number, cell in enumerate(json.loads(text)["cells"], 1):
        source = "".join(cell["source"])
        if cell["cell_type"] == "markdown":
            blocks = list(markdown_blocks(source))
        else:
            shown = "".join(
                "".join(output.get("text") or output.get("data", {}).get("text/plain", ""))
                for output in cell.get("outputs", ())
            )
            blocks = [Block(f"{source}\n{shown[:_LONGEST_OUTPUT]}", kind="code")]
        yield from (replace(block, line=None, part=f"cell={number}") for block in blocks)


def _rows(tokens: Iterator[Token]) -> Iterator[Row]:
    for token in takewhile(lambda token: token.type != "table_close", tokens):
        if token.type == "tr_open" and token.map:
            inside = takewhile(lambda token: token.type != "tr_close", tokens)
            cells = [_words(cell) for cell in inside if cell.type == "inline"]
            yield cells, Block("", line=token.map[0] + 1)


def _words(token: Token) -> str:
    if token.children:
        return "".join(
            "^" if child.content == "<sup>" and EXPONENT.match(after.content) else _words(child)
            for child, after in pairwise([*token.children, token])
        )
    if token.type.endswith("break"):
        return "\n"
    if token.type == "html_inline":
        return _tag(token.content)
    return token.content


def _tag(markup: str) -> str:
    """Drop HTML's tags, but not what only looks like one, as in `run <file>` or `List<String>`."""
    from lxml.html.defs import tags

    name = markup.strip("</ >").lower()
    if re.fullmatch(r"<[\w-]+>", markup) and name not in tags:
        return markup
    return {"br": " ", "del": "~~", "s": "~~", "strike": "~~"}.get(name.partition(" ")[0], "")
