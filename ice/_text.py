"""Decode, split and shorten text."""

import os
import re
import shlex
from itertools import pairwise

# The first that fits wins: by the library's own ranking, UTF-8 with "√" in it is Windows-1252.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_OTHER_SCRIPTS = ["cp1251", "gb18030", "cp932", "cp949"]

# These are slow to compile, so `re` is left to do that on their first use.
_CONTROLS = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
_SENTENCE_END = r"(?<=[.!?])[\"'”’)\]]*\s+(?=[\"'“‘(\[]?[^\Wa-z])|(?<=[。！？])"
_ABBREVIATION = (
    r"\b(?:[A-Z]|\w\.\w|Mrs?|Ms|Dr|Prof|St|Mt|Jr|Sr|No|Fig|Eq|Vol|Inc|Co|Lt|Gen|Rev"
    r"|al|vs|cf|ca?|pp?)\.\s+$"
)


def decode_text(data: bytes) -> str | None:
    """Return a text file's contents, or None if it is not text."""
    from charset_normalizer import from_bytes

    tried = _ENCODINGS + _OTHER_SCRIPTS
    fits = from_bytes(data, cp_isolation=tried, threshold=1, preemptive_behaviour=False)
    usual = [f for f in fits if "utf" in f.encoding or (f.encoding == "cp1252" and f.chaos < 0.2)]
    match = min(usual, key=lambda fit: tried.index(fit.encoding), default=None) or fits.best()
    return None if match is None else str(match)


def split_sentences(text: str) -> list[str]:
    """Split where a sentence ends, but not after an initial or a common abbreviation."""
    starts = [0]
    for gap in re.finditer(_SENTENCE_END, text):
        if not re.compile(_ABBREVIATION).search(text, max(gap.start() - 6, 0), gap.end()):
            starts.append(gap.end())
    pieces = (text[start:end].strip() for start, end in pairwise([*starts, len(text)]))
    return [piece for piece in pieces if piece]


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey rather than show."""
    return re.sub(_CONTROLS, lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def count(number: int, noun: str) -> str:
    """Return a number with its noun, as in `1 row` and `2,000 rows`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def shorten(text: str, width: int) -> str:
    """Fit `text` on one line of `width` characters, marking any cut."""
    line = " ".join(text[: width * 8].split())
    return line if len(line) <= width and len(text) <= width * 8 else line[: width - 1] + "…"


def quoted(word: str) -> str:
    """Return a word as the user's shell takes it. cmd.exe knows only double quotes."""
    if os.name == "nt" and shlex.quote(word) != word:
        return '"' + word.replace('"', '\\"') + '"'
    return shlex.quote(word)
