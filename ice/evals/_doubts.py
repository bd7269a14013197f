"""Say, before any row runs, where the default scorer may misread the expected answers."""

import re
from collections.abc import Iterator

from ice._text import shorten
from ice._values import Plain
from ice.evals._expected import accepted
from ice.evals._quantities import (
    UNSPACED,
    date,
    number,
    part_of_date,
    plain,
    reads_either_way,
    respelled,
)

_SENTENCE = re.compile(rf"(?:\S+\s+){{7}}\S|(?:\S+\s+){{3,}}\S+[a-z]{{2}}[.!]$|[{UNSPACED}].{{20}}")
_SEVERAL = re.compile(r"[|;\n]|\S (?:or|OR|/) \S|[^\W\d]{3}/[^\W\d]{3}")
_DOUBTS = {
    "sentence": "is a sentence, as many here are, and `auto` gives no credit for one in other"
    " words. Use --scorer judge, or --scorer f1 for word overlap.",
    "formula": "is a formula, and `auto` compares those as text. Use --scorer math.",
    "date": "is a date that can be read two ways, so only a reply in the same order matches it."
    " Write it as 2024-12-31.",
    "bracket": "is read as a label. If it is a negative number, write it with a minus sign.",
    "number": "is read with a decimal point and commas for thousands, although this file may"
    " mean otherwise. If that is wrong, write it as 1234 or 1,2340.",
    "month": "may be a month of a year, or a day of a month, and is read as the day. Write it as"
    " March 2020, or as 20 March.",
    "several": "may be several answers, but is read as one, which a reply must give whole. Write"
    ' accepted answers as ["a", "b"].',
    "list": "looks like a list, but cannot be read as one, so it is one answer. Write accepted"
    ' answers as ["a", "b"].',
}


class Doubts:
    """Keeps the first expected answer of each doubtful kind."""

    def __init__(self, *, decimal_commas: bool) -> None:
        self._first: dict[str, str] = {}
        self._rows = self._sentences = 0
        self._decimal_commas = decimal_commas

    def add(self, place: str, expected: Plain) -> None:
        if isinstance(expected, dict):
            return
        text = plain(min(accepted(expected), key=len))
        self._rows += 1
        self._decimal_commas |= bool(
            re.search(r"\d[,.]\d", text) and text[0] != "(" and respelled(text)
        )
        if kind := _kind(text):
            self._sentences += kind == "sentence"
            self._first.setdefault(kind, f"{place}: {shorten(text, 60)}")

    def __iter__(self) -> Iterator[str]:
        idle = {"sentence": self._sentences < self._rows / 4, "number": not self._decimal_commas}
        for kind, first in self._first.items():
            if not idle.get(kind):
                yield f"{first} {_DOUBTS[kind]}"


def _kind(text: str) -> str | None:
    if reads_either_way(text):
        return "number"
    if number(text) is not None:
        return None
    if len(date(text)) > 1 or re.fullmatch(r"\d\d?/\d\d?/\d\d", text):
        return "date"
    if re.search(r"\\[a-z]{2}|\w\^[\w{]", text):
        return "formula"
    if re.fullmatch(r"\(\d\)", text):
        return "bracket"
    if re.match(r"""\[\s*["'][^\]]|\[[^\W\d][^\]]*,""", text):
        return "list"
    if part_of_date(text) and re.fullmatch(r"\w+-\d\d", text) and text[0].isalpha():
        return "month"
    if _SENTENCE.match(text[:2000]) and "|" not in text:
        return "sentence"
    return "several" if _SEVERAL.search(text) else None
