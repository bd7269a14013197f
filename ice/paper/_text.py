"""Find the blocks of a plain text or Markdown file."""

import html
import re
from collections.abc import Iterator

from ice.paper._paragraph import Block, heading_level


def text_blocks(text: str) -> Iterator[Block]:
    """Split on blank lines or, in a file that has none, on every line that ends a sentence."""
    text = "\n".join(line.strip() for line in text.strip().splitlines())
    for block in re.split(r"\n{2,}" if "\n\n" in text else r"(?<=[.!?])\n", text):
        first, _, rest = block.partition("\n")
        level = heading_level(first)
        # A heading may sit right on its paragraph, but a wrapped sentence or a list is no heading.
        if level and not rest[:1].islower() and not rest[:1].isdigit():
            yield Block(first, level)
            yield Block(rest)
        else:
            yield Block(block)


def markdown_blocks(text: str) -> Iterator[Block]:
    """Keep the words of headings, paragraphs, list items, code and HTML, without their markup."""
    from markdown_it import MarkdownIt

    front_matter = r"\A---\r?\n\w+:.*?\n---\r?\n"
    tokens = MarkdownIt().parse(re.sub(front_matter, "", text, flags=re.DOTALL))
    level = None
    for token in tokens:
        if token.children:
            parts = (part for part in token.children if part.type != "html_inline")
            words = (" " if part.type.endswith("break") else part.content for part in parts)
            yield Block("".join(words), level)
        elif token.type == "html_block":
            yield Block(html.unescape(re.sub(r"(?s)<!--.*?(-->|\Z)|<[^<>]*>", " ", token.content)))
        else:
            yield Block(token.content)
        level = int(token.tag[1]) if token.type == "heading_open" else None
