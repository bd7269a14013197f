"""Split JSONL, Markdown, text and PDF files into passages."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from ice._text import decode_text, shorten
from ice.errors import SearchError
from ice.search._hit import Hit
from ice.trace import notice

SUFFIXES = (".jsonl", ".md", ".markdown", ".txt", ".pdf")
MAX_FILE_BYTES = 256 * 2**20
PASSAGE_CHARACTERS = 2000
TITLE_CHARACTERS = 200
"""Every passage under a heading holds a copy of it."""

_TEXT_FIELDS = ("text", "content", "contents", "body")
_HEADING = re.compile(r"#{1,6}\s+(.+)")


def passages(path: Path) -> Iterator[Hit]:
    """Yield a file's passages, each with the line or the page that it starts on."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise SearchError(f"{path} is over {MAX_FILE_BYTES >> 20} MB. Split it.", fatal=True)
    if path.suffix.lower() == ".pdf":
        yield from _pages(path)
        return
    text = decode_text(path.read_bytes())
    if text is None:
        raise SearchError(f"{path} is not text. Save it as UTF-8, or move it away.", fatal=True)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise SearchError(
            f"{path}, line {line}: a NUL character is not text. Save it as UTF-8, or move it away.",
            fatal=True,
        )
    lines = (match[1] for match in re.finditer(r"([^\r\n]*)(?:\r\n?|\n|\Z)", text))
    split = _records if path.suffix.lower() == ".jsonl" else _paragraphs
    for number, title, body in split(path, lines):
        yield from _hits(title, body, f"{path}:{number}")


def _storable(text: str) -> str:
    """Replace what UTF-8 cannot hold: half an emoji, or a stray byte in a file's name."""
    return text.encode(errors="replace").decode()


def _hits(title: str, body: str, source: str) -> Iterator[Hit]:
    title, source = _storable(shorten(title, TITLE_CHARACTERS)), _storable(source)
    for piece in _pieces(body):
        if words := piece.split():
            yield Hit(title, _storable(" ".join(words)), source)


def _pages(path: Path) -> Iterator[Hit]:
    from ice.paper import Paper, PaperError

    try:
        paper = Paper.load(path)
    except PaperError as error:  # One scan among a folder of papers should not stop every search.
        notice(f"A document is left out of the search. {error}", warning=True)
        return
    for paragraph in paper.paragraphs:
        title = ": ".join([path.stem, *(section.title for section in paragraph.sections[-1:])])
        yield from _hits(title, str(paragraph), f"{path}#page={paragraph.page}")


def _records(path: Path, lines: Iterable[str]) -> Iterator[tuple[int, str, str]]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            record = {key.strip().lower(): value for key, value in json.loads(line).items()}
        except (ValueError, AttributeError, RecursionError):
            raise SearchError(
                f"{path}, line {number}: {shorten(line, 40)!r} is not a JSON object. Give one"
                " whole object on each line, and nothing else.",
                fatal=True,
            ) from None
        texts = [record[key] or "" for key in _TEXT_FIELDS if key in record]
        if not (texts := [text for text in texts if isinstance(text, str)]):
            raise SearchError(f'{path}, line {number}: there is no "text". Add it.', fatal=True)
        yield number, str(record.get("title") or path.stem), next(filter(None, texts), "")


def _paragraphs(path: Path, lines: Iterable[str]) -> Iterator[tuple[int, str, str]]:
    title, fenced = path.stem, False
    block: list[str] = []
    for number, line in enumerate(itertools.chain(lines, [""]), 1):
        fenced ^= line.startswith(("```", "~~~"))
        heading = None if fenced else _HEADING.match(line)
        if line.strip() and not heading:
            block.append(line.strip())
            continue
        if block:
            yield number - len(block), title, " ".join(block)
            block = []
        if heading:
            title = heading[1].strip("# ")


def _pieces(text: str) -> Iterator[str]:
    """Cut a long paragraph between sentences, so that a few passages fit in any prompt."""
    start = 0
    while len(text) - start > PASSAGE_CHARACTERS:
        limit = start + PASSAGE_CHARACTERS
        ends = (
            text.rfind(mark, start + PASSAGE_CHARACTERS // 2, limit) + 1 for mark in (". ", " ")
        )
        end = next(filter(None, ends), limit)
        yield text[start:end]
        start = end
    yield text[start:]
