"""Compare two texts word by word."""

import difflib
import json
import re
from collections.abc import Iterator
from itertools import groupby
from typing import Literal, TypeAlias

from ice._values import Plain

Piece: TypeAlias = tuple[Literal["same", "removed", "added"], str]

MAX_COMPARISONS = 1_000_000
"""Aligning is quadratic. Past this, texts are aligned by lines, and then not at all."""
CONTEXT = 60
MAX_SHOWN = 1_000

_LINES = re.compile(r"[^\n]*\n|[^\n]+")
# A word takes the space after it, or spaces alone would hold unrelated sentences together.
_WORDS = re.compile(r"\d+\.\d+(?:e-?\d+)? ?|\w+ ?|[^\w\s] ?|\s")


def as_text(value: Plain) -> str:
    """Return a string as it is, and other data as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def compare(left: str, right: str) -> list[Piece]:
    """Return pieces: the same and removed ones spell `left`, the same and added ones `right`."""
    pieces: list[Piece] = []
    for same, old_lines, new_lines in _blocks(_LINES.findall(left), _LINES.findall(right)):
        if same:
            pieces.append(("same", old_lines))
            continue
        for same, old, new in _blocks(_WORDS.findall(old_lines), _WORDS.findall(new_lines)):
            if same:
                pieces.append(("same", old))
            elif old.endswith(" ") and new.endswith(" "):
                pieces += [("removed", old[:-1]), ("added", new[:-1]), ("same", " ")]
            else:
                pieces += [("removed", old), ("added", new)]
    runs = groupby((piece for piece in pieces if piece[1]), key=lambda piece: piece[0])
    return [(state, "".join(text for _, text in run)) for state, run in runs]


def abridge(pieces: list[Piece]) -> list[Piece]:
    """Cut what is far from any difference, and the middle of very long differences."""
    short: list[Piece] = []
    for index, (state, text) in enumerate(pieces):
        keep = CONTEXT if state == "same" else MAX_SHOWN // 2
        head = keep if index > 0 or state != "same" else 0
        tail = keep if index < len(pieces) - 1 or state != "same" else 0
        cut = f"{text[:head]}…{text[len(text) - tail :]}"
        short.append((state, cut if len(cut) < len(text) and len(pieces) > 1 else text))
    return short


def inline(pieces: list[Piece]) -> str:
    """Write differences on one line, as `git diff --word-diff` does."""
    marks = {"same": "{}", "removed": "[-{}-]", "added": "{{+{}+}}"}
    line = "".join(marks[state].format(text) for state, text in abridge(pieces))
    return line.replace("\n", "\\n")


def vocabulary(value: Plain) -> frozenset[str]:
    """Return the words of a value, for `likeness`."""
    return frozenset(re.findall(r"\w+", as_text(value).replace("\\n", " ")))


def likeness(left: frozenset[str], right: frozenset[str]) -> float:
    """Return the share of their words that two values have in common."""
    return len(left & right) / (len(left | right) or 1)


def _blocks(left: list[str], right: list[str]) -> Iterator[tuple[bool, str, str]]:
    start, end = 0, 0
    shorter = min(len(left), len(right))
    while start < shorter and left[start] == right[start]:
        start += 1
    while end < shorter - start and left[-1 - end] == right[-1 - end]:
        end += 1
    head, tail = "".join(left[:start]), "".join(left[len(left) - end :])
    left, right = left[start : len(left) - end], right[start : len(right) - end]
    yield True, head, head
    if min(len(left), len(right)) < 1 or len(left) * len(right) > MAX_COMPARISONS:
        yield False, "".join(left), "".join(right)
    else:
        for tag, a, b, c, d in difflib.SequenceMatcher(None, left, right).get_opcodes():
            yield tag == "equal", "".join(left[a:b]), "".join(right[c:d])
    yield True, tail, tail
