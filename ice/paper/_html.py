"""Find the blocks of a web page, without its menus and scripts."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby

from lxml import etree
from lxml.html import HtmlElement, HTMLParser

from ice.paper._block import EXPONENT, Block, Row, address_after, table_blocks

_UNREAD = etree.XPath(
    "//head | //script | //style | //noscript | //template | //svg | //nav | //select"
    # A button may be the question that opens its answer, or be named in a sentence.
    " | //button[not(@aria-expanded or parent::p or parent::h2 or parent::h3 or parent::h4)]"
    " | /html/body/footer | //*[@role='navigation' or @role='search' or @role='contentinfo']"
    " | //a[normalize-space()='¶' or normalize-space()='#' or contains(@class, 'headerlink')]"
    " | //*[@class='mw-editsection']"
)
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_APART = {
    *_HEADINGS,
    *("address", "article", "aside", "blockquote", "body", "caption", "dd", "details", "div"),
    *("dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hr", "li"),
    *("main", "ol", "p", "pre", "section", "summary", "table", "td", "th", "tr", "ul"),
}
_IS_HEADER = "parent::thead or not(td[not(.//strong or .//b)])"
_WIDEST_CELL = 50


def html_blocks(html: str | bytes) -> Iterator[Block]:
    """Bytes are read in the encoding that the page declares."""
    data, encoding = (
        (html, None) if isinstance(html, bytes) else (html.encode(errors="replace"), "utf-8")
    )
    parser = HTMLParser(encoding=encoding, remove_comments=True, remove_pis=True, huge_tree=True)
    page = etree.fromstring(data, parser)
    if page is None:
        return
    for element in _UNREAD(page):
        element.drop_tree()
    for element in page.iter("br"):
        element.tail = f"\n{element.tail or ''}"
    for element in page.iter("sup"):
        if EXPONENT.match(element.text_content()):
            element.text = f"^{element.text or ''}"
    for element in page.iter("del", "s", "strike"):  # As in Markdown: it no longer holds.
        if element.text_content().strip():
            element.text, element.tail = f"~~{element.text or ''}", f"~~{element.tail or ''}"
    for element in page.xpath("//td[not(normalize-space())]//img"):  # Such as a tick for "Yes".
        element.text = element.get("alt")
    for element in page.xpath("//a[@href][not(parent::h1 or parent::h2 or parent::h3)]"):
        address = address_after(element.text_content(), element.get("href"))
        element.tail = address + (element.tail or "")
    main = page.xpath("//main | //*[@role='main']")
    yield from _blocks(main[0] if len(main) == 1 else page)


def _blocks(element: HtmlElement) -> Iterator[Block]:
    line = element.sourceline
    if element.tag in _HEADINGS:
        yield Block(element.text_content(), _HEADINGS[element.tag], line=line)
    elif element.tag == "dt" and element.get("id"):  # What a reference manual defines.
        depth = len(_HEADINGS) + len(list(element.iterancestors("dl")))
        yield Block(element.text_content(), depth, line=line)
    elif element.tag == "pre":
        yield Block(element.text_content(), line=line, kind="code")
    # A table that holds headings, code or other tables only lays the page out.
    elif element.tag == "table" and not any(
        True for _ in element.iterdescendants("table", "pre", "h1", "h2", "h3")
    ):
        yield from _table(element)
    elif element.tag in ("ol", "ul"):
        for number, item in enumerate(element, _number(element, "start")):
            label = f"{number}. " if element.tag == "ol" else "- "
            for position, block in enumerate(_blocks(item)):
                yield block if position else replace(block, label=label)
    else:
        for inline, parts in groupby(_contents(element), lambda part: isinstance(part, str)):
            if not inline:
                yield from (block for part in parts for block in _blocks(part))
            elif (text := "".join(parts)).strip():
                yield Block(text, line=line)
        if element.tag == "dl" and element.find("dt[@id]") is not None:
            yield Block("", len(_HEADINGS) + len(list(element.iterancestors("dl"))) + 1)


def _contents(element: HtmlElement) -> Iterator[str | HtmlElement]:
    """Yield the running text, and the elements that break it."""
    yield element.text or ""
    for child in element:
        yield from [child] if child.tag in _APART else _contents(child)
        yield child.tail or ""


def _table(table: HtmlElement) -> Iterator[Block]:
    for caption in table.iter("caption"):
        yield from _blocks(caption)
    if rows := list(table.iter("tr")):
        # Two plain columns are as often names and values as a header and rows.
        marked = any(len(row) > 1 and row.xpath(_IS_HEADER) for row in rows[:3])
        yield from table_blocks(_rows(rows), headed=marked or max(map(len, rows)) > 2)


def _rows(rows: Iterable[HtmlElement]) -> Iterator[Row]:
    """Repeat a cell in each row that it spans, so that the others keep their columns."""
    hanging: dict[int, tuple[str, int]] = {}
    for number, row in enumerate(rows):
        cells: list[str] = []
        for cell in [*row.iterchildren("td", "th"), None]:
            while (above := hanging.get(len(cells))) and above[1] > number:
                cells.append(above[0])
            if cell is not None:
                text = " ".join(block.text for block in _blocks(cell))
                for each in [text] + [""] * (min(_number(cell, "colspan"), _WIDEST_CELL) - 1):
                    hanging[len(cells)] = each, number + _number(cell, "rowspan")
                    cells.append(each)
        yield cells, Block("", line=row.sourceline)


def _number(element: HtmlElement, name: str) -> int:
    value = element.get(name, "")
    return int(value) if value.isdecimal() else 1
