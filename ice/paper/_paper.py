"""Load a document from a file."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ice._text import decode_text, shorten
from ice.errors import IceError
from ice.paper._paragraph import Block, Paragraph, paragraphs
from ice.paper._text import markdown_blocks, text_blocks
from ice.trace import notice

MAX_FILE_BYTES = 256 * 2**20
_TEXT_READERS = {".txt": text_blocks, ".md": markdown_blocks, ".markdown": markdown_blocks}


class PaperError(IceError, ValueError):
    """A document could not be read."""


@dataclass
class Paper:
    """A document. Its `document_id` is the name of its file."""

    paragraphs: list[Paragraph]
    document_id: str = "unknown"

    @classmethod
    def load(cls, file: str | os.PathLike[str]) -> Self:
        """Read a PDF, Markdown or text file. Raises `PaperError`, which says what is wrong."""
        path = Path(file).expanduser()
        found = list(paragraphs(_blocks(path)))
        if not found:
            raise PaperError(f"{path} holds no paragraphs. Check that it is the right file.")
        if len(found) < 3:
            notice(f"{path} has under three paragraphs. Check that it is whole.", warning=True)
        return cls(found, path.name)

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.paragraphs))

    def sentences(self) -> Iterator[str]:
        for paragraph in self.paragraphs:
            yield from paragraph.sentences

    def nonempty_paragraphs(self) -> list[Paragraph]:
        return [paragraph for paragraph in self.paragraphs if not paragraph.is_empty()]


def _blocks(path: Path) -> Iterable[Block]:
    suffix = path.suffix.lower()
    if suffix != ".pdf" and suffix not in _TEXT_READERS:
        raise PaperError(f"Cannot read {path}. Give a .pdf, .md or .txt file.")
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise PaperError(f"{path} is over {MAX_FILE_BYTES >> 20} MB. Split it.")
        data = path.read_bytes()
    except OSError as error:
        raise PaperError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if suffix == ".pdf":
        return _pdf_blocks(path, data)
    text = decode_text(data)
    if text is None:
        raise PaperError(f"{path} is not text. Save it as UTF-8.")
    return _TEXT_READERS[suffix](text)


def _pdf_blocks(path: Path, data: bytes) -> list[Block]:
    from ice.paper._pdf import Unreadable, pdf_blocks

    try:
        blocks, unread = pdf_blocks(data)
    except Unreadable as error:
        raise PaperError(f"{path} {error}.") from None
    if unread:
        pages = shorten(", ".join(map(str, unread)), 60)
        notice(f"{path} has scanned, blank or damaged pages, not read: {pages}.", warning=True)
    # A font that does not say what its glyphs are gives control characters for stops and digits.
    text = "".join(block.text for block in blocks)
    if len(re.findall(r"[\x00-\x08\x0e-\x1f]", text)) > 0.015 * len(text):
        notice(f"{path} has damaged fonts, so its text is garbled. Run OCR on it.", warning=True)
    return blocks
