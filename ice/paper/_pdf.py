"""Read a PDF's lines, with where they stand and how they are set."""

import ctypes
import math
import re
import statistics
import threading
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import replace

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from ice.paper._layout import BREAK, Line, layout_blocks
from ice.paper._paragraph import Block

_LINE = re.compile(f"[^\\s{BREAK}][^\r\n{BREAK}]*{BREAK}?")
# PDFium marks a "-" that ends a line, in one of two ways, but no other kind of hyphen.
_HYPHEN_AT_END = re.compile("\ufffe|(?<=\\w)[\u2010\xad](?= ?[\r\n])")
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}

_MARGIN = 0.08  # The share of a page's height, at each end, that body text seldom enters.

_pdfium = threading.Lock()  # The library is not safe on two threads, even for two files.


class Unreadable(Exception):
    """Says what is wrong with the PDF, and what to do."""


def pdf_blocks(data: bytes) -> tuple[list[Block], list[int]]:
    """Return the blocks, and the numbers of the pages that gave no text."""
    pages, scanned = [], False
    try:
        with _pdfium, pdfium.PdfDocument(data) as document:
            for number, page in enumerate(document, 1):
                pages.append(_rejoined(_lines(page, number)))
                # A scanner may stamp real text on its picture: a few words, or a footer.
                bare = sum(len(line.text) for line in pages[-1] if not line.in_margin) < 20
                if bare and any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])):
                    pages[-1], scanned = [], True
                page.close()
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
    return layout_blocks(pages), [n for n, page in enumerate(pages, 1) if not page]


def _lines(page: pdfium.PdfPage, number: int) -> Iterator[Line]:
    text = _upright_text(page)
    x0, y0, x1, y1 = page.get_bbox()
    turn = 1j ** (-page.get_rotation() // 90)  # Turns a point as the page is turned.
    bottom, top = sorted((corner * turn).imag for corner in (complex(x0, y0), complex(x1, y1)))
    codes = (raw.FPDFText_GetUnicode(text, index) for index in range(text.count_chars()))
    characters = "".join(chr(code) if 0 < code < 0x110000 else " " for code in codes)
    for match in _LINE.finditer(_HYPHEN_AT_END.sub(BREAK, characters)):
        inked = [i for i in range(*match.span()) if not characters[i].isspace()]
        # The middle of three, so that a footnote mark or a drop capital does not speak for a line.
        samples = [inked[0], inked[len(inked) // 2], inked[-1]]
        sizes, origins, bold = zip(*(_style(text, index) for index in samples), strict=True)
        words = match[0].strip().encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        boxes = text.get_charbox(inked[0], loose=True), text.get_charbox(inked[-1])
        sides = [(complex(*box[at : at + 2]) * turn).real for box in boxes for at in (0, 2)]
        left, right = min(sides[:2]), max(sides[2:])
        baseline = statistics.median((origin * turn).imag for origin in origins)
        size = round(statistics.median(sizes), 1)
        in_margin = min(baseline - bottom, top - baseline) < _MARGIN * (top - bottom)
        words = words.translate(_LIGATURES)
        yield Line(words, number, left, right, baseline, size, all(bold), in_margin)


def _upright_text(page: pdfium.PdfPage) -> pdfium.PdfTextPage:
    """Turn the page so that most of its text runs from left to right, and return that text."""
    text = page.get_textpage()
    count = text.count_chars()
    angles = (raw.FPDFText_GetCharAngle(text, i) for i in range(0, count, count // 25 + 1))
    rotation = statistics.mode(
        [-round(math.degrees(angle) / 90) % 4 * 90 for angle in angles] or [0]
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


def _style(text: pdfium.PdfTextPage, index: int) -> tuple[float, complex, bool]:
    matrix, x, y = raw.FS_MATRIX(), ctypes.c_double(), ctypes.c_double()
    font = ctypes.create_string_buffer(128)
    raw.FPDFText_GetMatrix(text, index, matrix)
    raw.FPDFText_GetCharOrigin(text, index, x, y)
    raw.FPDFText_GetFontInfo(text, index, font, len(font), None)
    size = raw.FPDFText_GetFontSize(text, index) * abs(complex(matrix.c, matrix.d))
    return size, complex(x.value, y.value), bool(re.search(rb"(?i)bold|-medi|cmbx", font.value))
