"""Choose the reader for a file. Search and `Paper` both read through here."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from ice._text import decode_text, shorten
from ice.paper._block import Block, Unreadable, Warn
from ice.paper._data import csv_blocks, record_blocks
from ice.paper._office import slide_blocks, word_blocks, workbook_blocks
from ice.paper._text import text_blocks

MAX_FILE_BYTES = 256 * 2**20
MAX_MARKUP_BYTES = 32 * 2**20
"""Its parsers take some fifty times as much memory. A notebook is mostly pictures."""

MARKUP = (".md", ".markdown", ".mdx", ".rst", ".html", ".htm", ".xhtml", ".ipynb")
SUFFIXES = (".pdf", ".docx", ".pptx", ".xlsx", ".txt", *MARKUP, ".jsonl", ".csv", ".tsv")


def read_blocks(path: Path, warn: Warn) -> Iterator[Block]:
    """Yield a file's blocks, or raise `Unreadable`. Nothing in it is fetched or executed."""
    try:
        if (suffix := path.suffix.lower()) not in SUFFIXES:
            raise Unreadable(f"is of a type that is not read. Give a {', '.join(SUFFIXES)} file")
        most = MAX_MARKUP_BYTES if suffix in MARKUP and suffix != ".ipynb" else MAX_FILE_BYTES
        if path.stat().st_size > most:
            raise Unreadable(f"is over {most >> 20} MB. Split it")
        yield from _blocks(path, warn)
    except Unreadable:
        raise
    except MemoryError:
        raise Unreadable("does not fit in memory. Split the largest files") from None
    except Exception as error:  # Each library has its own ways to fail on a damaged file.
        if isinstance(error, OSError) and error.filename:
            raise Unreadable(f"cannot be opened: {error.strerror}. Check the path") from error
        cause = shorten(str(error), 80)
        raise Unreadable(f"is damaged ({cause}). Fetch or save it again") from error


def _blocks(path: Path, warn: Warn) -> Iterable[Block]:
    match path.suffix.lower():
        case ".pdf":
            from ice.paper._pdf import pdf_blocks

            return pdf_blocks(path.read_bytes(), warn)
        case ".docx":
            return word_blocks(path.read_bytes())
        case ".pptx":
            return slide_blocks(path.read_bytes())
        case ".xlsx":
            return workbook_blocks(path.read_bytes())
        case ".txt":
            return text_blocks(_text(path))
        case ".jsonl":
            return record_blocks(_text(path), warn)
        case ".csv" | ".tsv":
            return csv_blocks(_text(path))
        case ".html" | ".htm" | ".xhtml":
            from ice.paper._html import html_blocks

            data = path.read_bytes()
            return html_blocks(data if b"charset=" in data[:1024].lower() else _text(path))
        case ".rst":
            from ice.paper._rst import rst_blocks

            return rst_blocks(_text(path))
        case suffix:
            from ice.paper._markdown import markdown_blocks, notebook_blocks

            return (notebook_blocks if suffix == ".ipynb" else markdown_blocks)(_text(path))


def _text(path: Path) -> str:
    text = decode_text(path.read_bytes())
    if text is None or "\0" in text:
        raise Unreadable("is not text. Save it as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")
