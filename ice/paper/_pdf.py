"""Rebuild a PDF's paragraphs and headings from where its lines stand, and how large they are."""

import ctypes
import re
import statistics
import threading
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from ice._text import split_sentences
from ice.paper._paragraph import Block, could_be_heading, heading_level

# PDFium puts one of these where a word is broken over two lines.
_BREAK = "\x02\ufffe"
_LINE = re.compile(f"[^\\s{_BREAK}][^\r\n{_BREAK}]*[{_BREAK}]?")
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_SENTENCE_END = re.compile(r"[.!?:。][\"”’)\]\d,–-]*$")

_MARGIN = 0.08  # The share of a page's height, at each end, that body text seldom enters.

_pdfium = threading.Lock()  # The library is not safe on two threads, even for two files.


class Unreadable(Exception):
    """Says what is wrong with the PDF, and what to do."""


@dataclass(frozen=True)
class Line:
    text: str
    page: int
    left: float
    right: float
    baseline: float
    size: float
    bold: bool
    in_margin: bool


def pdf_blocks(data: bytes) -> tuple[list[Block], list[int]]:
    """Return the blocks, and the numbers of the pages that gave no text."""
    pages, scanned = [], False
    try:
        with _pdfium, pdfium.PdfDocument(data) as document:
            for number, page in enumerate(document, 1):
                pages.append(list(_lines(page, number)))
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
    lines = _without_margins(pages)
    return _blocks(lines) if lines else [], [n for n, page in enumerate(pages, 1) if not page]


def _lines(page: pdfium.PdfPage, number: int) -> Iterator[Line]:
    text = page.get_textpage()
    _, bottom, _, top = page.get_bbox()
    codes = (raw.FPDFText_GetUnicode(text, index) for index in range(text.count_chars()))
    characters = "".join(chr(code) if 0 < code < 0x110000 else " " for code in codes)
    for match in _LINE.finditer(characters):
        inked = [i for i in range(*match.span()) if not characters[i].isspace()]
        # The middle of three, so that a footnote mark or a drop capital does not speak for a line.
        samples = [inked[0], inked[len(inked) // 2], inked[-1]]
        sizes, baselines, bold = zip(*(_style(text, index) for index in samples), strict=True)
        words = match[0].strip().encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        left, right = text.get_charbox(inked[0], loose=True)[0], text.get_charbox(inked[-1])[2]
        baseline, size = statistics.median(baselines), round(statistics.median(sizes), 1)
        in_margin = min(baseline - bottom, top - baseline) < _MARGIN * (top - bottom)
        words = words.translate(_LIGATURES)
        yield Line(words, number, left, right, baseline, size, all(bold), in_margin)


def _style(text: pdfium.PdfTextPage, index: int) -> tuple[float, float, bool]:
    matrix, x, y = raw.FS_MATRIX(), ctypes.c_double(), ctypes.c_double()
    font = ctypes.create_string_buffer(128)
    raw.FPDFText_GetMatrix(text, index, matrix)
    raw.FPDFText_GetCharOrigin(text, index, x, y)
    raw.FPDFText_GetFontInfo(text, index, font, len(font), None)
    size = raw.FPDFText_GetFontSize(text, index) * abs(complex(matrix.c, matrix.d))
    return size, y.value, bool(re.search(rb"(?i)bold|-medi|cmbx", font.value))


def _without_margins(pages: list[list[Line]]) -> list[Line]:
    """Drop page numbers, and the headers and footers that recur from page to page."""

    def shape(line: Line) -> tuple[str, int]:
        return re.sub(r"\d+", "0", line.text), round(line.baseline)

    edges = [edge for page in pages for edge in _edges(page)]
    counts = Counter(map(shape, {line for edge in edges for line in edge}))
    dropped = {
        line for edge in edges for line in edge if line.in_margin and counts[shape(line)] > 1
    }
    # Further in, a header could be the text's own first line, so it takes more to drop it.
    for outermost, *_ in edges:
        usual = counts[shape(outermost)] >= max(2, len(pages) / 3)
        if outermost.text.isdecimal() or (usual and not outermost.text.endswith(".")):
            dropped.add(outermost)
    return [line for page in pages for line in page if line not in dropped]


def _edges(page: list[Line]) -> Iterator[list[Line]]:
    """Yield the few lines that a gap sets apart at the foot, then at the head, outermost first."""
    upwards = sorted(page, key=lambda line: line.baseline)
    for lines in (upwards[:5], upwards[:-6:-1]):
        gaps = [
            position
            for position, (outer, inner) in enumerate(pairwise(lines), 1)
            if abs(outer.baseline - inner.baseline) > 1.8 * outer.size
        ]
        if gaps:
            yield lines[: gaps[-1]]


def _blocks(lines: list[Line]) -> list[Block]:
    sizes: Counter[float] = Counter()
    for line in lines:
        sizes[line.size] += len(line.text)
    [(body, _)] = sizes.most_common(1)
    # Lines that stop in mid-sentence show the spacing within a paragraph.
    drops = [
        (above.baseline - below.baseline) / above.size
        for above, below in pairwise(lines)
        if above.baseline > below.baseline and above.size > 0 and below.text[0].islower()
    ]
    spacing = statistics.median_low(drops or [1.2])

    groups = [[lines[0]]]
    for above, below in pairwise(lines):
        if _starts_block(above, below, spacing):
            groups.append([])
        groups[-1].append(below)

    larger = sorted((size for size in sizes if size > body * 1.12), reverse=True)
    blocks = []
    for group in groups:
        text = re.sub(f"[{_BREAK}] ?", "", " ".join(line.text for line in group))
        first, level = group[0], heading_level(text)
        if not level and could_be_heading(text):
            if first.size in larger:
                level = 1 if first.size in larger[:2] else 2
            elif first.bold and first.size >= body:
                level = 3
        blocks.append(Block(text, level, first.page))
    return blocks


def _starts_block(above: Line, below: Line, spacing: float) -> bool:
    if above.text[-1] in _BREAK:
        return False
    if below.text[0] == "•":
        return True
    if abs(above.size - below.size) > 0.08 * above.size or above.bold != below.bold:
        return True
    drop = above.baseline - below.baseline
    ended = _ends_sentence(above.text)
    if heading_level(above.text) and not below.text[0].islower():
        return True
    if above.page != below.page or drop < -above.size:  # A new page or column.
        return ended or bool(heading_level(below.text))
    indented = below.left - above.left > 0.8 * above.size
    # The line above had room for the next word, so it was broken on purpose.
    short = below.right - above.right > 0.6 * above.size * (len(below.text.split()[0]) + 3)
    return drop > 1.25 * spacing * above.size or (ended and (indented or short))


def _ends_sentence(text: str) -> bool:
    if text.endswith("."):  # Perhaps only as "Dr." does.
        return len(split_sentences(f"{text.split()[-1]} Next")) > 1
    return bool(_SENTENCE_END.search(text))
