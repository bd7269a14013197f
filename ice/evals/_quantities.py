"""Numbers and dates, as people and models write them."""

import contextlib
import datetime
import re
import unicodedata
from collections.abc import Iterator
from fractions import Fraction

WORDS = [
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen"),
    *("nineteen", "twenty"),
]
UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
"""Chinese and Japanese, which put no space between words."""

_SCALES = {"hundred": 10**2, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_SCALES |= {"万": 10**4, "萬": 10**4, "亿": 10**8, "億": 10**8}
_NUMBER = re.compile(
    # A dash that stands apart is a sign unless it follows a word or a number: "Ann - 5", "9 - 5".
    rf"(?P<minus>(?:(?<![\w)%])|(?<=[{UNSPACED}]))-|(?:(?<![\w)%] )(?<![\w)%])|(?<=\bis ))- "
    r"|(?<![\d)%] )\b(?:minus|negative) |[负負])?[$€£¥₹]?(?<![A-Za-z\d^])"
    r"(?:(?P<whole>\d{1,9}) (?=\d{1,3}/[1-9]))?"
    r"(?P<digits>(?:(?!0)\d{1,3}(?:,\d\d){0,9}(?:,\d{3}(?!\d)){1,99}|\d{1,300})(?:\.\d{1,300})?"
    r"|(?<!\.)\.\d{1,300})"
    r"(?P<exponent>e[-+]?\d{1,3}\b)?(?: ?/ ?(?P<under>[1-9]\d{0,99})(?!\.?\d))?"
    rf"(?: ?(?P<scale>{'|'.join(_SCALES)})(?![a-z]))?",
    re.IGNORECASE,
)
# As much of the world writes numbers, where that cannot be read as 1,234.5: 3,5 and 1 234,5.
_SPACES = " \xa0\u202f'’"
_DECIMAL_COMMA = re.compile(
    rf"-?(?:[1-9]\d{{0,2}}(?:[{_SPACES}]\d{{3}})+(?:[.,]\d+)?|\d+,\d+"
    r"|[1-9]\d{0,2}(?:\.\d{3})+,\d+|[1-9]\d{0,2}(?:\.\d{3}){2,})(?:\s?[%€])?"
)
_LEDGER = re.compile(r"\(([$€£¥]?\d[\d., ]*\d%?)\)|([$€£¥]?\d[\d.,]*) ?-")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DATE = re.compile(
    rf"(?<![\d.])(?:\d{{4}}([-/.])\d\d?\1\d\d?(?:[T ]00:00:00)?|\d\d?([-/.])\d\d?\2\d{{4}}"
    rf"|(?:{_DAY}\.?(?: of)?[ -]{_MONTH}|\b{_MONTH} {_DAY}),?[ -]\d{{4}})(?!\d)",
    re.IGNORECASE,
)
_TYPOGRAPHY: dict[int, int | str] = {
    **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)},  # Full-width forms
    **str.maketrans("‘’“”„«»‐‑‒–—−٫٬٪\u3000", '\'\'"""""------.,% '),
    **{ord(c): " " + unicodedata.normalize("NFKC", c).replace("⁄", "/") for c in "¼½¾⅓⅔⅕⅛⅜⅝⅞"},
}
_SPELLINGS = [
    (re.compile(pattern), plain)
    for pattern, plain in (
        (r"\\(?:text|mathrm|mathbf|textbf|mbox)\{([^{}]*)\}", r"\1"),
        (r"\{,\}", ","),
        (r"\\[!,;()\[\]]|\\left\b|\\right\b|\^\{?\\circ\}?", ""),
        (r"\\([$% ])", r"\1"),
        (r"\\[dt]frac", r"\\frac"),
        (r"(?<=\d)(?=\\frac)", " "),
        (r"\\frac(?:\{(-?\d+)\}|(\d))(?:\{(\d+)\}|(\d))", r"\1\2/\3\4"),
        (r"(?<=\d) ?(?:\\times|\\cdot|[×x*]) ?10\^\{?([-+]?\d+)\}?", r"e\1"),
        (r"\\boxed\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}", r"#### \1\n"),
        (r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]", r"\1-\2-\3"),
    )
]


def plain(text: str) -> str:
    """Return text in ordinary typography, with what LaTeX adds to a number taken away."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_TYPOGRAPHY)
    if re.search(r"[\\{^年년]", text):
        for pattern, spelling in _SPELLINGS:
            text = pattern.sub(spelling, text)
    return text.strip()


def number(text: str) -> Fraction | None:
    """Return the number that `text` is. `007` is a code, not a number."""
    text = text.strip().removeprefix("+").removesuffix("$").rstrip("%€ ")
    if text.lower() in WORDS:
        return Fraction(WORDS.index(text.lower()))
    match = _NUMBER.fullmatch(text.replace("$-", "-$"))
    return None if not match or re.match(r"0\d", text) else _value(match)


def numbers(text: str) -> Iterator[Fraction]:
    if (word := text.strip(" .!*\n").lower()) in WORDS:
        yield Fraction(WORDS.index(word))
    yield from map(_value, _NUMBER.finditer(text))


def respelled(text: str) -> str | None:
    """Return a number such as 1.234,5, or a ledger's (7.25) or 40-, as Python would write it."""
    if ledger := _LEDGER.fullmatch(text := text.strip()):
        size = ledger[1] or ledger[2]
        size = size if number(size) is not None else respelled(size)
        return size and f"-{size}"
    if not _DECIMAL_COMMA.fullmatch(text) or number(text) is not None:
        return None
    grouping = _SPACES + "." * ("," in text or text.count(".") > 1)
    return text.translate(str.maketrans(",", ".", grouping))


def reads_either_way(text: str) -> bool:
    """Whether the mark in a number could be a decimal one or a thousands one, as in 1.234."""
    return bool(re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", text))


def are_close(given: Fraction, wanted: Fraction) -> bool:
    if given.denominator == wanted.denominator == 1:
        return given == wanted
    return abs(given - wanted) <= min(abs(wanted) / 10**6, Fraction(1, 1000))


def date(text: str) -> frozenset[datetime.date]:
    """Return the days that `text` may be: none, one, or two for the like of 03/04/2020."""
    if not (match := _DATE.fullmatch(text.rstrip("."))):
        return frozenset()
    from dateutil.parser import parse

    days = set()
    for day_first in {None: [False], ".": [True]}.get(match[2], [False, True]):
        with contextlib.suppress(ValueError, OverflowError):
            days.add(parse(match[0], dayfirst=day_first).date())
    return frozenset(days)


def dates(text: str) -> Iterator[frozenset[datetime.date]]:
    return filter(None, (date(match[0]) for match in _DATE.finditer(text)))


def _value(match: re.Match[str]) -> Fraction:
    value = Fraction(match["digits"].replace(",", "") + (match["exponent"] or ""))
    value = int(match["whole"] or 0) + value / int(match["under"] or 1)
    value *= _SCALES.get((match["scale"] or "").lower(), 1)
    return -value if match["minus"] else value
