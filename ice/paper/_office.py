"""Find the blocks of a Word document, slides or a workbook."""

import contextlib
import io
import posixpath
import re
import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, time
from typing import Any

from ice.paper._block import CODE_FONT, EXPONENT, Block, Unreadable, table_blocks

MAX_XML_BYTES = 32 * 2**20
"""Unpacked, for a format that is parsed whole. Pictures and films are never unpacked."""
MAX_WORKBOOK_XML_BYTES = 256 * 2**20
MAX_PACKING = 200
"""Real documents shrink to a tenth or a fiftieth of their size."""

_OLD_CONTAINER = b"\xd0\xcf\x11\xe0"
_RELATION = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
_BESIDE_SLIDE = re.compile("/ppt/(notesSlides/|diagrams/data)")
_SHAPES = "{*}sp", "{*}tbl", "{*}pt"


def word_blocks(data: bytes) -> Iterator[Block]:
    import mammoth

    from ice.paper._html import html_blocks

    _checked(data)
    page = mammoth.convert_to_html(
        io.BytesIO(data),
        style_map="p[style-name='Title'] => h1:fresh\n"
        "p[style-name='Source Code'] => pre:separator('\\n')\n"
        "p[style-name='HTML Preformatted'] => pre:separator('\\n')",
        transform_document=mammoth.transforms.paragraph(_marked_as_code),
        convert_image=lambda image: [],
        include_embedded_style_map=False,
        external_file_access=False,
    )
    return (replace(block, line=None) for block in html_blocks(page.value))


def _marked_as_code(paragraph: Any) -> Any:
    """Most people set code by choosing its font, and use no style."""
    fonts = [run.font or "" for run in paragraph.children if hasattr(run, "font")]
    code = fonts and all(map(CODE_FONT.search, fonts)) and not paragraph.style_id
    return paragraph.copy(style_name="Source Code") if code else paragraph


def slide_blocks(data: bytes) -> Iterator[Block]:
    """Read each slide's text, its diagrams' and its speaker's notes."""
    from lxml import etree

    archive = _checked(data)

    def parsed(part: str) -> Any:
        return etree.fromstring(archive.read(part[1:]), etree.XMLParser(resolve_entities=False))

    def related(part: str) -> dict[str, str]:
        folder, name = posixpath.split(part)
        return {
            each.get("Id"): posixpath.normpath(posixpath.join(folder, each.get("Target")))
            for each in parsed(f"{folder}/_rels/{name}.rels")
            if each.get("TargetMode") != "External"
        }

    slides = related(deck := "/ppt/presentation.xml")
    for number, entry in enumerate(parsed(deck).iterfind("{*}sldIdLst/{*}sldId"), 1):
        slide, place = slides[entry.get(_RELATION)], Block("", page=number, part=f"slide={number}")
        parts = [slide, *filter(_BESIDE_SLIDE.match, related(slide).values())]
        title, blocks = "", list[Block]()
        for shape in (each for part in parts for each in parsed(part).iter(*_SHAPES)):
            role = next((holder.get("type") for holder in shape.iter("{*}ph")), None)
            if role in ("title", "ctrTitle"):
                title = " ".join(_lines(shape))
            elif shape.tag.endswith("tbl"):
                rows = (row.iter("{*}tc") for row in shape.iter("{*}tr"))
                blocks += table_blocks(([" ".join(_lines(c)) for c in row], place) for row in rows)
            elif role not in ("sldNum", "hdr", "ftr", "dt"):
                blocks += (replace(place, text=line) for line in _lines(shape) if line.strip())
        yield replace(place, text=title if blocks else "", level=1)
        yield from blocks or [replace(place, text=title)]


def _lines(shape: Any) -> list[str]:
    def words(run: Any) -> str:
        raised = run.xpath("../*[@baseline > 0]") and EXPONENT.match(run.text or "")
        return f"^{run.text}" if raised else run.text or " "

    return ["".join(map(words, each.iter("{*}t", "{*}br"))) for each in shape.iter("{*}p")]


def workbook_blocks(data: bytes) -> Iterator[Block]:
    import openpyxl

    _checked(data, MAX_WORKBOOK_XML_BYTES)
    with warnings.catch_warnings(action="ignore"):  # They are about styles, which are not read.
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    with contextlib.closing(book):
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # Some programs state it wrongly.
            rows = (
                (list(map(cell_text, row)), Block("", part=f"{sheet.title}!A{number}"))
                for number, row in enumerate(sheet.iter_rows(), 1)
            )
            for position, block in enumerate(table_blocks(rows, sheet=True)):
                if not position:
                    yield Block(sheet.title, 1)
                yield block


def cell_text(cell: Any) -> str:
    """Return a workbook's cell as text, with the zeros and the per cent sign that it shows."""
    value, style = cell.value, cell.number_format or ""
    if isinstance(value, str):  # Excel writes the carriage return of a line break by its code.
        return value.replace("_x000D_", "")
    if isinstance(value, datetime) and value.time() == time():
        shows_day = re.search("d|^General$", style, re.IGNORECASE)
        return value.date().isoformat() if shows_day else f"{value:%Y-%m}"
    if type(value) not in (int, float):
        return "" if value is None else str(value)
    if style.partition(";")[0].endswith("%"):
        return f"{value * 100:.15g}%"
    text = str(value) if isinstance(value, int) else f"{value:.15g}"
    return text.zfill(len(style)) if set(style) == {"0"} else text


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
