"""Find the blocks of a Word document, slides or a workbook."""

import contextlib
import io
import posixpath
import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, time
from typing import Any

from ice.paper._block import Block, Unreadable, table_blocks

MAX_XML_BYTES = 32 * 2**20
"""Unpacked, for a format that is parsed whole. Pictures and films are never unpacked."""
MAX_WORKBOOK_XML_BYTES = 256 * 2**20
MAX_PACKING = 200
"""Real documents shrink to a tenth or a fiftieth of their size."""

_OLD_CONTAINER = b"\xd0\xcf\x11\xe0"
_RELATION = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"


def word_blocks(data: bytes) -> Iterator[Block]:
    import mammoth

    from ice.paper._html import html_blocks

    _checked(data)
    page = mammoth.convert_to_html(
        io.BytesIO(data),
        style_map="p[style-name='Title'] => h1:fresh\n"
        "p[style-name='Source Code'] => pre:separator('\\n')\n"
        "p[style-name='HTML Preformatted'] => pre:separator('\\n')",
        convert_image=lambda image: [],
        include_embedded_style_map=False,
        external_file_access=False,
    )
    return (replace(block, line=None) for block in html_blocks(page.value))


def slide_blocks(data: bytes) -> Iterator[Block]:
    from lxml import etree

    archive = _checked(data)

    def parsed(name: str) -> Any:
        name = posixpath.normpath(posixpath.join("/ppt", name)).lstrip("/")
        return etree.fromstring(archive.read(name), etree.XMLParser(resolve_entities=False))

    def lines(shape: Any) -> list[str]:
        return [
            "".join(run.text or " " for run in paragraph.iter("{*}t", "{*}br"))
            for paragraph in shape.iter("{*}p")
        ]

    targets = {each.get("Id"): each.get("Target") for each in parsed("_rels/presentation.xml.rels")}
    listed = parsed("presentation.xml").iterfind("{*}sldIdLst/{*}sldId")
    for number, entry in enumerate(listed, 1):
        place = Block("", part=f"slide={number}")
        title, blocks = f"Slide {number}", list[Block]()
        for shape in parsed(targets[entry.get(_RELATION)]).iter("{*}sp", "{*}tbl"):
            role = next((holder.get("type") for holder in shape.iter("{*}ph")), None)
            if role in ("title", "ctrTitle"):
                title = " ".join(lines(shape))
            elif shape.tag.endswith("tbl"):
                rows = (row.iter("{*}tc") for row in shape.iter("{*}tr"))
                blocks += table_blocks(([" ".join(lines(c)) for c in row], place) for row in rows)
            elif role not in ("sldNum", "ftr", "dt"):
                blocks += (replace(place, text=line) for line in lines(shape))
        yield replace(place, text=title, level=1)
        yield from blocks


def workbook_blocks(data: bytes) -> Iterator[Block]:
    import openpyxl

    _checked(data, MAX_WORKBOOK_XML_BYTES)
    with warnings.catch_warnings(action="ignore"):  # They are about styles, which are not read.
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    with contextlib.closing(book):
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # Some programs state it wrongly.
            rows = (
                (list(map(_shown, row)), Block("", part=f"{sheet.title}!A{number}"))
                for number, row in enumerate(sheet.iter_rows(values_only=True), 1)
            )
            for position, block in enumerate(table_blocks(rows)):
                if not position:
                    yield Block(sheet.title, 1)
                yield block


def _shown(value: object) -> str:
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return "" if value is None else f"{value:.15g}" if isinstance(value, float) else str(value)


def _checked(data: bytes, most: int = MAX_XML_BYTES) -> zipfile.ZipFile:
    if data.startswith(_OLD_CONTAINER):
        raise Unreadable("is encrypted, or in an old format. Save a copy without a password")
    archive = zipfile.ZipFile(io.BytesIO(data))
    parts = archive.infolist()
    text = sum(part.file_size for part in parts if part.filename.endswith((".xml", ".rels")))
    whole = sum(part.file_size for part in parts)
    if text > most or whole > max(MAX_PACKING * len(data), 2**23):
        raise Unreadable(f"unpacks to {whole >> 20:,} MB, which is too much. Split it")
    return archive
