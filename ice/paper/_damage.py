"""Find a PDF's damaged pages. PDFium reads a page up to the damage, and does not say so."""

import base64
import io
import re
import zlib
from collections.abc import Iterator

import pypdfium2 as pdfium

_STREAM = re.compile(rb">>\s*stream(?:\r\n|\n|\r)")
_FILTER = re.compile(rb"/(\w+)Decode\b")
_NO_DRAWING = re.compile(rb"/(Type|Subtype|Length1|N|FunctionType)\b")
_STRING = re.compile(rb"(?<!\\)\((?:\\.|[^\\()])*+\)")
_TEXT_MARK = re.compile(rb"(?<![^\s\])])(BT|ET)(?![^\s/])")
_MOST_PACKING = 50
"""A stream is checked up to this many times its size, so that a bomb costs little."""
_MOST_BYTES = 64 * 2**20


def damaged_pages(document: pdfium.PdfDocument, data: bytes) -> list[int]:
    """Return the numbers of the pages that draw on a stream which is cut short or corrupt."""
    if not _is_damaged(data):
        return []
    # A copy of one page holds the streams that it uses and no others, and is never encrypted.
    return [index + 1 for index in range(len(document)) if _is_damaged(_copy(document, index))]


def _copy(document: pdfium.PdfDocument, index: int) -> bytes:
    with pdfium.PdfDocument.new() as copy:
        copy.import_pages(document, [index])
        copy.save(file := io.BytesIO())
    return file.getvalue()


def _is_damaged(data: bytes) -> bool:
    unended = 0  # A run of text may begin in one of a page's streams, and end in the next.
    for head, body in _streams(data):
        try:
            content = _decoded(body, _FILTER.findall(head))
        except (zlib.error, ValueError):
            return True
        if not _NO_DRAWING.search(head):
            marks = _TEXT_MARK.findall(_STRING.sub(b" ", content))
            unended += marks.count(b"BT") - marks.count(b"ET")
    return unended > 0


def _streams(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Yield the dictionary and the bytes of each stream but a picture's."""
    end = 0
    while found := _STREAM.search(data, end):
        head = data[end : found.start()].rpartition(b"obj")[2]
        if (end := data.find(b"endstream", found.end())) < 0:
            end = len(data)
        if not re.search(rb"/Subtype\s*/Image", head):
            yield head, data[found.end() : end]


def _decoded(body: bytes, filters: list[bytes]) -> bytes:
    """Undo a stream's filters. One that cannot be checked gives nothing."""
    for name in filters:
        if name == b"ASCII85":
            body = base64.a85decode(body.strip(), adobe=True)
        elif name == b"Flate" and body.strip():
            most = min(_MOST_PACKING * len(body), _MOST_BYTES)
            inflater = zlib.decompressobj()
            if len(body := inflater.decompress(body, most)) == most:
                return b""
            if not inflater.eof:
                raise ValueError("It ends early.")
        else:
            return b""
    return body
