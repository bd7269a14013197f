"""Find the blocks of Markdown, Sphinx's MyST included, and of a notebook."""

import functools
import json
import re
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise, takewhile

from markdown_it import MarkdownIt
from markdown_it.token import Token

from ice.paper._block import (
    CODE_DIRECTIVE,
    DEFINING_DIRECTIVE,
    EXPONENT,
    TEXTLESS_DIRECTIVE,
    Block,
    Row,
    address_after,
    facts_among,
    has_header,
    table_blocks,
)

_FRONT_MATTER = re.compile(
    r"\A(---|\+\+\+) *\n(?:#.*\n|\n)*[\w-]+ ?[:=](?s:.*?)\n\1 *(?:\n|\Z)",
)
_TITLE = re.compile(r"""^title ?[:=] *["']?(\w.*?)["' ]*$""", re.MULTILINE)
_TOP_HEADING = re.compile(r"\s*+(# |.+\n=)")
_ANCHOR = re.compile(r"\{ ?:? ?#[^{}]*\}$")
# MkDocs indents the text of a note or a tab, which would make it code.
_NOTE = re.compile(r'^(?:!!!|\?\?\?\+?|===) +([\w" ].*)\n((?:(?: {4}.*)?\n)+)', re.MULTILINE)
_ROLE = re.compile(r"(?<!/)\{([a-z][\w:-]{0,30})\}$")
_LITERAL_ROLES = ("math", "code", "samp", "command", "kbd", "file", "regexp", "literal")
_TARGET = re.compile(r"^\([\w:./-]+\)=$", re.MULTILINE)
_DIRECTIVE = re.compile(r"\{([\w:-]+)\}(.*)")
_OPTIONS = re.compile(r"---\n(?s:.*?)\n---\n|(?::[\w-]+:.*\n)*")
# A note between lines of colons, as in `:::{note}` or `:::tip Title`. A sentence after a name in
# colons is no option: it follows an emoji.
_COLONS = re.compile(r"(?m)^:{3,}+ *+(?:\{?\.?(?!\d)([\w.-]+)\}?(.*)(?:\n:[\w-]+: ?\S*$)*)?$")
_LIST_TABLE = re.compile(r"(?m)^:{3,}+ *\{list-table\} *(.*)(?:\n:.*)*")
# Any other directive may be code, as {r} and {mermaid} are.
_PROSE = re.compile(
    r"admonition|attention|caution|danger|error|hint|important|note|seealso|tip|warning|deprecated"
    r"|version\w+|dropdown|tab|tab-set|tab-item|card|grid[\w-]*|figure|table|glossary|topic|sidebar"
)
_DEEPEST_DIRECTIVE = 4
_HEADING_LEVELS = 6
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
    return _blocks(text)


def _blocks(text: str, depth: int = 0, table: str = "") -> Iterator[Block]:
    """`table` is the opening of a {list-table}, with its options, whose list is still to come."""
    tokens = iter(_parser().parse(text))
    label = ""
    for token in tokens:
        line = token.map[0] + 1 if token.map else None
        match token.type:
            case "heading_open":
                title = _words(next(tokens), addresses=False)
                yield Block(_ANCHOR.sub("", title), int(token.tag[1]), line=line)
            case "bullet_list_open" if table:
                yield from table_blocks(_listed_rows(tokens, token.level), headed=has_header(table))
                table = ""
            case "list_item_open":
                label = f"{token.info}. " if token.info else "- "
            case "inline":
                words = _LIST_TABLE.sub(r"\1", _TARGET.sub("", _words(token)))
                yield Block(_COLONS.sub(_opening, words), line=line, label=label)
                label = ""
                table = token.content if _LIST_TABLE.search(token.content) else ""
            case "fence" if depth < _DEEPEST_DIRECTIVE and (named := _DIRECTIVE.match(token.info)):
                for block in _directive(named, token.content, depth):
                    # What it defines stands under the page's own headings.
                    level = block.level and _HEADING_LEVELS + block.level
                    yield replace(block, level=level, line=(line or 0) + (block.line or 0))
            case "fence" | "code_block":
                yield Block(token.content, line=line, kind="code")
            case "table_open":
                yield from table_blocks(_rows(tokens))
            case "html_block":
                from ice.paper._html import html_blocks

                yield from (replace(block, line=line) for block in html_blocks(token.content))


def _directive(named: re.Match[str], content: str, depth: int) -> Iterator[Block]:
    """Lines count from the one after the fence."""
    name, argument = named.groups()
    options = found[0] if (found := _OPTIONS.match(content)) else ""
    body = "\n" * options.count("\n") + content[len(options) :]
    if name == "eval-rst":
        from ice.paper._rst import rst_blocks

        yield from rst_blocks(content)
    elif DEFINING_DIRECTIVE.fullmatch(name):
        yield Block(argument, depth + 1)
        yield Block(facts_among(options))
        yield from _blocks(body, depth + 1)
        yield Block("", depth + 1)
    elif _PROSE.fullmatch(name):
        yield Block(_opening(named))
        yield from _blocks(body, depth + 1)
    elif name == "list-table":
        yield Block(argument.strip())
        yield from _blocks(body, depth + 1, table=name + options)
    elif name != "math" and CODE_DIRECTIVE.fullmatch(name):  # Its argument is a language.
        yield Block(body, kind="code")
    elif not TEXTLESS_DIRECTIVE.fullmatch(name):
        yield Block(f"{argument.strip()}\n{content}", kind="code")


def _opening(named: re.Match[str]) -> str:
    return f"{named[1]}{named[2].rstrip()}:".removeprefix("admonition ") if named[1] else ""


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


def _listed_rows(tokens: Iterator[Token], level: int) -> list[Row]:
    """Read a list whose items are rows, each of which is a list of cells."""
    rows: list[Row] = []
    cells: list[str] = []
    for token in takewhile(lambda token: token.level > level, tokens):
        if token.type == "list_item_open" and token.map and token.level == level + 1:
            rows.append((cells := [], Block("", line=token.map[0] + 1)))
        elif token.type == "list_item_open" and token.level == level + 3:
            cells.append("")
        elif token.content:
            words = _words(token) if token.type == "inline" else token.content
            cells[-1:] = [" ".join([*cells[-1:], _COLONS.sub(_opening, words)])]
    return rows


def _words(token: Token, *, addresses: bool = True) -> str:
    children = token.children or []
    words: list[str] = []
    url, start = "", 0
    for child, after in pairwise([*children, token]):
        match child.type:
            case "link_open":
                url, start = str(child.attrs["href"]), len(words)
            case "link_close" if addresses:
                words.append(address_after("".join(words[start:]), url))
            case "image":
                url = ""  # A badge's link says nothing.
                words.append(_words(child))
            case "softbreak" | "hardbreak":
                words.append("\n")
            case "html_inline":
                raised = child.content == "<sup>" and EXPONENT.match(after.content)
                words.append("^" if raised else _tag(child.content))
            case "code_inline" if words and (role := _ROLE.search(words[-1])):
                words[-1] = words[-1][: role.start()] + _shown(role[1], child.content)
            case _:
                words.append(child.content)
    return "".join(words)


def _shown(role: str, text: str) -> str:
    """Return what a reader sees of {func}`~os.open`, or of {ref}`the guide <target>`."""
    if role in ("sup", "superscript") and EXPONENT.match(text):
        return f"^{text}"
    if role in _LITERAL_ROLES:
        return text
    return text.lstrip("~!").partition(" <")[0] if text.endswith(">") else text.lstrip("~!")


def _tag(markup: str) -> str:
    """Drop HTML's tags, but not what only looks like one, as in `run <file>` or `List<String>`."""
    from lxml.html.defs import tags

    name = markup.strip("</ >").lower()
    if re.fullmatch(r"<[\w-]+>", markup) and name not in tags:
        return markup
    return {"br": " ", "del": "~~", "s": "~~", "strike": "~~"}.get(name.partition(" ")[0], "")
