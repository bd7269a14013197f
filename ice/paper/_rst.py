"""Find the blocks of reStructuredText, Sphinx's included."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import replace

from docutils import nodes
from docutils.core import publish_doctree

from ice.paper._block import (
    CODE_DIRECTIVE,
    DEFINING_DIRECTIVE,
    EXPONENT,
    TEXTLESS_DIRECTIVE,
    Block,
    address_after,
    facts_among,
    has_header,
    table_blocks,
)

_SETTINGS = {
    "_disable_config": True,  # A docutils.conf in the folder could undo the next two.
    "file_insertion_enabled": False,
    "raw_enabled": False,
    "warning_stream": False,
    "halt_level": 5,
    "doctitle_xform": False,
    "docinfo_xform": False,
    "syntax_highlight": "none",
    "line_length_limit": 10**6,
}
_DIRECTIVE = re.compile(r"\.\. +([\w:-]+?) ?::(.*)((?:\n +:[\w-]+:(?: .*)?$)*)((?s:.*))", re.M)
_ROLE = re.compile(r"(?::[\w:.-]+:)?`[~!]?([^`<]*?)\s*(?:<[^`]*>)?`_*")


def rst_blocks(text: str) -> Iterator[Block]:
    yield from _blocks(_parse(text), 0)


def _parse(text: str) -> nodes.document:
    return publish_doctree(text, settings_overrides=_SETTINGS)


def _blocks(node: nodes.Element, depth: int) -> Iterator[Block]:
    if isinstance(node, nodes.system_message):
        yield from _directive(node, depth)
    elif isinstance(node, nodes.Invisible | nodes.raw) or "system-messages" in node["classes"]:
        return
    elif isinstance(node, nodes.title) and isinstance(node.parent, nodes.section):
        yield Block(_words(node), depth, line=node.line and node.line - 1)
    elif isinstance(node, nodes.FixedTextElement):
        yield Block(node.astext(), line=node.line, kind="code")
    elif isinstance(node, nodes.TextElement):
        yield Block(_words(node), line=node.line or node.parent.line)
    elif isinstance(node, nodes.bullet_list | nodes.enumerated_list):
        items = (item for item in node.children if isinstance(item, nodes.Element))
        for number, item in enumerate(items, node.get("start", 1)):
            label = f"{number}. " if isinstance(node, nodes.enumerated_list) else "- "
            for position, block in enumerate(_blocks(item, depth)):
                yield block if position else replace(block, label=label)
    elif isinstance(node, nodes.tgroup):
        rows = (
            ([_words(cell) for cell in row.children], Block("", line=_first_line(row)))
            for row in node.findall(nodes.row)
        )
        yield from table_blocks(rows, headed=node.next_node(nodes.thead) is not None)
    else:
        for child in node.children:
            if isinstance(child, nodes.Element):
                yield from _blocks(child, depth + isinstance(child, nodes.section))


def _directive(message: nodes.system_message, depth: int) -> Iterator[Block]:
    """Docutils quotes what it does not know, such as Sphinx's directives. Read that."""
    if (quoted := message.next_node(nodes.literal_block)) is None or message["level"] < 3:
        return
    line = message.get("line") or 1
    if not (match := _DIRECTIVE.fullmatch(quoted.astext())):
        yield Block(quoted.astext(), line=line, kind="code")
        return
    name, argument, options, body = match.groups()
    above = line + options.count("\n") - 1
    if CODE_DIRECTIVE.fullmatch(name):
        yield Block(textwrap.dedent(body), line=line, kind="code")
    elif name == "list-table":  # Docutils refuses one with a short row, or an option it lacks.
        yield Block(argument.strip(), line=line)
        for block in _list_table(_parse(textwrap.dedent(body)), has_header(options), depth):
            yield replace(block, line=above + (block.line or 1))
    elif not TEXTLESS_DIRECTIVE.fullmatch(name):
        defines = DEFINING_DIRECTIVE.fullmatch(name)
        level, opening = (depth + 1, argument) if defines else (None, f"{name}{argument}:")
        yield Block(opening, level, line=line)
        yield Block(facts_among(options), line=line)
        for block in rst_blocks(textwrap.dedent(body)):
            inner = block.level and depth + 1 + block.level
            yield replace(block, level=inner, line=above + (block.line or 1))
        yield Block("", level)


def _list_table(body: nodes.document, headed: bool, depth: int) -> Iterator[Block]:
    for part in (part for part in body.children if isinstance(part, nodes.Element)):
        if isinstance(part, nodes.bullet_list):
            rows = (
                (_cells(item), Block("", line=_first_line(item)))
                for item in part.children
                if isinstance(item, nodes.list_item)
            )
            yield from table_blocks(rows, headed=headed)
        else:
            yield from _blocks(part, depth)


def _cells(row: nodes.list_item) -> list[str]:
    lists = (part.children if isinstance(part, nodes.bullet_list) else [part] for part in row)
    return [_words(cell) for cells in lists for cell in cells]


def _words(node: nodes.Node) -> str:
    if isinstance(node, nodes.problematic):
        return _ROLE.sub(r"\1", node.astext())
    if isinstance(node, nodes.superscript) and EXPONENT.match(node.astext()):
        return f"^{node.astext()}"
    if isinstance(node, nodes.Text):
        return node.astext()
    between = "" if isinstance(node, nodes.TextElement) else " "
    said = (child for child in node.children if not isinstance(child, nodes.system_message))
    words = between.join(map(_words, said))
    if isinstance(node, nodes.reference) and not isinstance(node.parent, nodes.title):
        return words + address_after(words, node.get("refuri", ""))
    return words


def _first_line(row: nodes.Element) -> int | None:
    return next((each.line for each in row.findall(nodes.paragraph)), None)
