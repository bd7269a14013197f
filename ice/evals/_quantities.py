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
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_NAMED = {word: value for value, word in enumerate(WORDS)} | {
    f"{tens} {WORDS[units]}".removesuffix(" zero"): 10 * place + units
    for place, tens in enumerate(_TENS, 2)
    for units in range(10)
}
UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
"""Chinese and Japanese, which put no space between words."""

_SCALES = {"hundred": 10**2, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_SCALES |= {"trillion": 10**12, "dozen": 12, "lakh": 10**5, "crore": 10**7, "bn": 10**9}
_SCALES |= {"万": 10**4, "萬": 10**4, "亿": 10**8, "億": 10**8}
_LETTERS = {"k": "thousand", "m": "million", "b": "billion"}
_WRITTEN = {
    "$": "USD CAD AUD NZD SGD HKD MXN BRL dollars",
    "€": "EUR euros",
    "£": "GBP",
    "¥": "JPY CNY rmb yen yuan",
    "₹": "INR Rs rupees",
    "": "CHF SEK NOK DKK PLN CZK HUF ZAR KRW AED",
}
_SIGNS = {name.lower(): sign for sign, names in _WRITTEN.items() for name in names.split()}
_CODES = {name.lower() for name in " ".join(_WRITTEN.values()).split() if name.isupper()}
_CURRENCY_NAME = rf"(?ai:(?<![a-z])(?:{'|'.join(_SIGNS)})(?![a-z]))"
_CURRENCY = rf"(?:(?:\b[A-Z]{{1,2}}(?=\$))?[$€£¥₹]|{_CURRENCY_NAME}\.? ?\$?)"
# Without a currency, 5m may be metres and 5K kelvins.
_ABBREVIATED = re.compile(rf"({_CURRENCY}\d[\d.,]{{0,30}}|\b\d[\d.,]{{0,30}}(?=k))([kKmMB])\b")
_NUMBER = re.compile(
    # A dash that stands apart is a sign unless it follows a word or a number: "Ann - 5", "9 - 5".
    rf"(?P<minus>(?:(?<![\w)%])|(?<=[{UNSPACED}]))-|(?:(?<![\w)%] )(?<![\w)%])|(?<=\bis ))- "
    rf"|(?<![\d)%] )\b(?:minus|negative) |[负負])?(?:{_CURRENCY}|(?<![A-Za-z\d^]))"
    r"(?<![A-Za-z]{2}-)"  # A number within a name, as in GPT-4, is no quantity.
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
    rf"{_CURRENCY}?(-?(?:[1-9]\d{{0,2}}(?:[{_SPACES}]\d{{3}})+(?:[.,]\d+)?|\d+,\d+"
    r"|[1-9]\d{0,2}(?:\.\d{3})+,\d+|[1-9]\d{0,2}(?:\.\d{3}){2,}))"
    rf"(?:\s?(?:%|{_CURRENCY}))?"
)
_LEDGER = re.compile(r"\(([$€£¥]?\d[\d., ]*\d%?)\)|([$€£¥]?\d[\d.,]*) ?-")
_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august", "september"),
    *("october", "november", "december"),
)
_MONTH = rf"(?:{'|'.join(f'{name}|{name[:3]}' for name in _MONTHS)}|sept)(?![a-z])\.?"
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? ", re.IGNORECASE)
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DATE = re.compile(
    rf"(?<![\d.])(?:\d{{4}}([-/.])\d\d?\1\d\d?(?:[T ]00:00:00)?|\d\d?([-/.])\d\d?\2\d{{4}}"
    rf"|(?:{_DAY}\.?(?: of)?[ -]{_MONTH}|\b{_MONTH} {_DAY}),?[ -]\d{{4}}"
    rf"|\d\d?-{_MONTH}-\d\d)(?!\d)",
    re.IGNORECASE,
)
_PART_OF_DATE = re.compile(
    rf"(?<![\w./-])(?:{_MONTH}(?:,| of)?[ -](?:\d{{4}}|{_DAY})|{_DAY}\.?(?: of)?[ -]{_MONTH}"
    rf"|(?:19|20)\d\d[-/][01]\d|[01]\d[-/](?:19|20)\d\d|^{_MONTH}$)(?![\w/-])",
    re.IGNORECASE,
)
_TYPOGRAPHY: dict[int, int | str] = {
    **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)},  # Full-width forms
    **str.maketrans("‘’“”„«»‐‑‒–—−٫٬٪\u3000", '\'\'"""""------.,% '),
    **dict.fromkeys((0xA0, 0x2009, 0x202F), " "),  # Thin spaces, and those that do not break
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
    text = _ABBREVIATED.sub(lambda match: f"{match[1]} {_LETTERS[match[2].lower()]}", text)
    return re.sub(r"(?<=\d) per ?cent\b", "%", text).strip()


def number(text: str) -> Fraction | None:
    """Return the number that `text` is. `007` is a code, not a number."""
    text = re.sub(rf"(?:[%$€£¥₹]|{_CURRENCY_NAME})$", "", text.strip().removeprefix("+")).strip()
    if (named := _named(text)) is not None:
        return named
    match = _NUMBER.fullmatch(re.sub(rf"^({_CURRENCY})-", r"-\1", text))
    return None if not match or re.match(r"0\d", text) else _value(match)


def numbers(text: str) -> Iterator[Fraction]:
    if (named := _named(text.strip(" .!*\n"))) is not None:
        yield named
    yield from map(_value, _NUMBER.finditer(text))


def respelled(text: str) -> str | None:
    """Return a number such as 1.234,5, or a ledger's (7.25) or 40-, as Python would write it."""
    if ledger := _LEDGER.fullmatch(text := text.strip()):
        size = ledger[1] or ledger[2]
        size = size if number(size) is not None else respelled(size)
        return size and f"-{size}"
    if not (match := _DECIMAL_COMMA.fullmatch(text)) or number(text) is not None:
        return None
    grouping = _SPACES + "." * ("," in match[1] or match[1].count(".") > 1)
    return text.replace(match[1], match[1].translate(str.maketrans(",", ".", grouping)))


def reads_either_way(text: str) -> bool:
    """Whether the mark in a number could be a decimal one or a thousands one, as in 1.234."""
    return bool(re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", text))


def are_close(given: Fraction, wanted: Fraction) -> bool:
    if given.denominator == wanted.denominator == 1:
        return given == wanted
    return abs(given - wanted) <= min(abs(wanted) / 10**6, Fraction(1, 1000))


def has_unit(text: str) -> bool:
    """Whether a number is a share, or an amount of money."""
    return bool(re.search(f"%|{_CURRENCY}", text))


def currencies_differ(one: str, two: str) -> bool:
    """Whether both name a currency, and share none. `$` may be any dollar, but USD is not CAD."""
    (our_codes, our_signs), (their_codes, their_signs) = _currencies(one), _currencies(two)
    if our_codes and their_codes:
        return not our_codes & their_codes
    return bool(our_signs and their_signs and not our_signs & their_signs)


def date(text: str) -> frozenset[datetime.date]:
    """Return the days that `text` may be: none, one, or two for the like of 03/04/2020."""
    if not (match := _DATE.fullmatch(_WEEKDAY.sub("", text).rstrip("."))):
        return frozenset()
    from dateutil.parser import parse

    days = set()
    for day_first in {None: [False], ".": [True]}.get(match[2], [False, True]):
        with contextlib.suppress(ValueError, OverflowError):
            days.add(parse(match[0], dayfirst=day_first).date())
    return frozenset(days)


def dates(text: str) -> Iterator[frozenset[datetime.date]]:
    return filter(None, (date(match[0]) for match in _DATE.finditer(text)))


def part_of_date(text: str) -> tuple[int, int] | None:
    """Return the month of `March 2020`, `3 March` or `March`, with its year, its day or 0."""
    if not _PART_OF_DATE.fullmatch(text := text.rstrip(".").lower()):
        return None
    found = sorted(map(int, re.findall(r"\d+", text)))
    found[:0] = [place for place, name in enumerate(_MONTHS, 1) if name[:3] in text]
    return (found[0], sum(found[1:])) if 1 <= found[0] <= 12 else None


def parts_of_dates(text: str) -> Iterator[tuple[int, int]]:
    return filter(None, map(part_of_date, _PART_OF_DATE.findall(_DATE.sub("", text))))


def time_of_day(text: str) -> tuple[int, int, int] | None:
    """Return the hour, minute and second of `15:30`, `09:00:00` or `3:30 pm`."""
    match = re.fullmatch(r"(\d\d?)(?::(\d\d)(?::(\d\d))?)? ?(?:([ap])\.?m)?\.?", text.lower())
    if not match or not (match[2] or match[4]):
        return None
    hour, minute, second = (int(part or 0) for part in match.groups()[:3])
    return hour % 12 + 12 * (match[4] == "p") if match[4] else hour, minute, second


def _currencies(text: str) -> tuple[set[str], set[str]]:
    """Return the codes that a text names, and the signs. A pair of dollar signs may be LaTeX."""
    names = {name.lower() for name in re.findall(_CURRENCY_NAME, text)}
    signs = {*re.findall("[€£¥₹]", text), *"$" * (text.count("$") % 2)}
    return names & _CODES, signs | {_SIGNS[name] for name in names}


def _named(text: str) -> Fraction | None:
    """Return a number in words, such as `forty-two` or `three million`."""
    words = text.lower().replace("ty-", "ty ")
    count, _, last = words.rpartition(" ")
    value, scale = (_NAMED.get(count), _SCALES[last]) if last in _SCALES else (_NAMED.get(words), 1)
    return None if value is None else Fraction(value * scale)


def _value(match: re.Match[str]) -> Fraction:
    value = Fraction(match["digits"].replace(",", "") + (match["exponent"] or ""))
    value = int(match["whole"] or 0) + value / int(match["under"] or 1)
    value *= _SCALES.get((match["scale"] or "").lower(), 1)
    return -value if match["minus"] else value
