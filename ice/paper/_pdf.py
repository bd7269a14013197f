"""Read a PDF's lines, with where they stand and how they are set."""

import ctypes
import math
import re
import statistics
import threading
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from ice._text import shorten
from ice.paper._block import CODE_FONT, Block, Unreadable, Warn
from ice.paper._columns import by_column
from ice.paper._damage import damaged_pages
from ice.paper._layout import BREAK, Line, layout_blocks

_LINE = re.compile(f"[^\\s{BREAK}][^\r\n{BREAK}]*{BREAK}?")
# PDFium marks a "-" that ends a line, in one of two ways, but no other kind of hyphen.
_HYPHEN_AT_END = re.compile("\ufffe|(?<=\\w)[\u2010\xad](?= ?[\r\n])")
_BOLD_FONT = re.compile("bold|-medi|cmbx", re.IGNORECASE)
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}

_MARGIN = 0.08  # The share of a page, at each edge, that body text seldom enters.

_pdfium = threading.Lock()  # The library is not safe on two threads, even for two files.


def pdf_blocks(data: bytes, warn: Warn) -> list[Block]:
    pages, scanned = [], False
    try:
        with _pdfium, pdfium.PdfDocument(data) as document:
            for number, page in enumerate(document, 1):
                pages.append(_rejoined(by_column(list(_lines(page, number)))))
                # A scanner may stamp real text on its picture: a few words, or a footer.
                bare = sum(len(line.text) for line in pages[-1] if not line.in_margin) < 20
                if bare and any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])):
                    pages[-1], scanned = [], True
                page.close()
            damaged = [str(n) for n in damaged_pages(document, data) if pages[n - 1]]
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise Unreadable("is encrypted. Save a copy without the password") from None
        raise Unreadable("is damaged, or is not a PDF. Fetch or export it again") from None
    if scanned and not any(pages):
        raise Unreadable(
            "is scanned: its pages are pictures, with no text. Run OCR (such as ocrmypdf) on it"
        )
    if not any(pages):
        raise Unreadable("has no text: its pages are blank or damaged. Fetch or export it again")
    if unread := [str(number) for number, page in enumerate(pages, 1) if not page]:
        warn(f"has scanned, blank or damaged pages, not read: {shorten(', '.join(unread), 60)}")
    if damaged:
        warn(f"has damaged pages, whose text may be cut short: {shorten(', '.join(damaged), 60)}")
    elif b"%%EOF" not in data.rstrip(b"\0")[-1024:]:
        warn("is cut short, so some of its text may be missing. Fetch or export it again")
    # A font that does not say what its glyphs are gives control characters for stops and digits.
    text = "".join(line.text.replace(BREAK, "") for page in pages for line in page)
    if len(re.findall(r"[\x00-\x08\x0e-\x1f]", text)) > 0.015 * len(text):
        warn("has damaged fonts, so its text is garbled. Run OCR on it")
    return layout_blocks(pages)


def _lines(page: pdfium.PdfPage, number: int) -> Iterator[tuple[Line, list[Line]]]:
    """Yield each line whole, and in the pieces that wide gaps cut it into."""
    text = _upright_text(page)
    x0, y0, x1, y1 = page.get_bbox()
    turn = 1j ** (-page.get_rotation() // 90)  # Turns a point as the page is turned.
    corners = complex(x0, y0) * turn, complex(x1, y1) * turn
    bottom, top = sorted(corner.imag for corner in corners)
    west, east = sorted(corner.real for corner in corners)
    codes = (raw.FPDFText_GetUnicode(text, index) for index in range(text.count_chars()))
    characters = "".join(chr(code) if 0 < code < 0x110000 else " " for code in codes)
    characters = _HYPHEN_AT_END.sub(BREAK, characters)

    def sides(index: int, *, loose: bool = False) -> list[float]:
        box = text.get_charbox(index, loose=loose)
        return sorted((complex(*box[at : at + 2]) * turn).real for at in (0, 2))

    def measured(inked: list[int]) -> Line:
        # The middle of three, so that a footnote mark or a drop capital does not speak for a line.
        samples = [inked[0], inked[len(inked) // 2], inked[-1]]
        sizes, origins, fonts = zip(*(_style(text, index) for index in samples), strict=True)
        words = characters[inked[0] : inked[-1] + 1].translate(_LIGATURES)
        words = words.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        left, right = sides(inked[0], loose=True)[0], sides(inked[-1])[1]
        baseline = statistics.median((origin * turn).imag for origin in origins)
        size = round(statistics.median(sizes), 1)
        in_margin = min(baseline - bottom, top - baseline) < _MARGIN * (top - bottom)
        bold, code = all(map(_BOLD_FONT.search, fonts)), all(map(CODE_FONT.search, fonts))
        return Line(words, number, left, right, baseline, size, bold, in_margin, code)

    for match in _LINE.finditer(characters):
        inked = [i for i in range(*match.span()) if not characters[i].isspace()]
        line = measured(inked)
        at_side = min(line.left - west, east - line.right) < _MARGIN * (east - west)
        if at_side and _rotation(text, inked[0]) != page.get_rotation():
            continue  # A library's or a preprint server's stamp.
        cuts = [
            position
            for position, (before, after) in enumerate(pairwise(inked), 1)
            if after > before + 1 and sides(after)[0] - sides(before)[1] > line.size
        ]
        pieces = (measured(inked[start:end]) for start, end in pairwise([0, *cuts, None]))
        yield line, list(pieces) if cuts else [line]


def _rotation(text: pdfium.PdfTextPage, index: int) -> int:
    """Return the turn of the page that would set a character upright."""
    return -round(math.degrees(raw.FPDFText_GetCharAngle(text, index)) / 90) % 4 * 90


def _upright_text(page: pdfium.PdfPage) -> pdfium.PdfTextPage:
    """Turn the page so that most of its text runs from left to right, and return that text."""
    text = page.get_textpage()
    count = text.count_chars()
    rotation = statistics.mode(
        [_rotation(text, i) for i in range(0, count, count // 25 + 1)] or [0]
    )
    if rotation == page.get_rotation():
        return text
    page.set_rotation(rotation)
    return page.get_textpage()


def _rejoined(pieces: Iterable[Line]) -> list[Line]:
    """Mend the lines that PDFium breaks at a superscript or a subscript."""
    lines: list[Line] = []
    for piece in pieces:
        last = lines[-1] if lines else None
        if last:
            main = max(last, piece, key=lambda line: len(line.text))
            gap, rise = piece.left - last.right, abs(piece.baseline - last.baseline)
            if -0.3 * main.size < gap < main.size and rise < 0.6 * main.size:
                text = last.text + " " * (gap > 0.2 * main.size) + piece.text
                lines[-1] = replace(main, text=text, left=last.left, right=piece.right)
                continue
        lines.append(piece)
    return lines


def _style(text: pdfium.PdfTextPage, index: int) -> tuple[float, complex, str]:
    matrix, x, y = raw.FS_MATRIX(), ctypes.c_double(), ctypes.c_double()
    font = ctypes.create_string_buffer(128)
    raw.FPDFText_GetMatrix(text, index, matrix)
    raw.FPDFText_GetCharOrigin(text, index, x, y)
    raw.FPDFText_GetFontInfo(text, index, font, len(font), None)
    size = raw.FPDFText_GetFontSize(text, index) * abs(complex(matrix.c, matrix.d))
    return size, complex(x.value, y.value), font.value.decode("latin-1")
