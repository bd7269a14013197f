"""Whether a reply matches one expected answer, by its words, its number or its choice."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from fractions import Fraction
from typing import TypeVar

H = TypeVar("H", bound=Hashable)

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_PLAIN_MARKS = str.maketrans("‘’“”„«»‐‑–—", '\'\'"""""----')
_WORDS = [
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen"),
    *("nineteen", "twenty"),
]
_SCALES = {"hundred": 10**2, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_NUMBER = re.compile(
    # A dash that stands apart is a sign unless it follows a word or a number: "Ann - 5", "9 - 5".
    r"(?P<minus>(?<![\w)%])[-−‐‑‒–—－]|(?:(?<![\w)%] )(?<![\w)%])|(?<=\bis ))[-−–] "
    r"|(?<![\d)%] )\b(?:minus|negative) )?[$€£¥]?(?<![A-Za-z\d^])"
    r"(?P<digits>(?:\d{1,3}(?:,\d{3}(?!\d)){1,99}|\d{1,300})(?:\.\d{1,300})?|(?<!\.)\.\d{1,300})"
    r"(?P<exponent>e[-+]?\d{1,3}\b)?(?: ?/ ?(?P<under>[1-9]\d{0,99})(?!\.?\d))?"
    rf"(?: (?P<scale>{'|'.join(_SCALES)})\b)?",
    re.IGNORECASE,
)
# As much of the world writes numbers, where that cannot be read as 1,234.5: 3,5 and 1 234,5.
_SPACES = " \xa0\u202f'’"
_DECIMAL_COMMA = re.compile(
    rf"[-−]?(?:[1-9]\d{{0,2}}(?:[{_SPACES}]\d{{3}})+(?:[.,]\d+)?|\d+,\d+"
    r"|[1-9]\d{0,2}(?:\.\d{3})+,\d+|[1-9]\d{0,2}(?:\.\d{3}){2,})(?: ?[%€])?"
)
_EITHER_WAY = re.compile(r"[-−]?[1-9]\d{0,2}[.,]\d{3}")
_VERDICT = re.compile(r"####|\\boxed|\banswer\**(?: is\b|:)", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=[.!])\s+(?!or\b)|\n(?!\s*or\b)", re.IGNORECASE)
_DOUBT = re.compile(r"\b(?:or|not|maybe|perhaps)\b", re.IGNORECASE)
# What denies a candidate, or offers another that would not itself be counted: "five or 6".
_DENIAL = re.compile(
    r"(?:\bnot|n['’]t) +[-$(]*(?:\d|[A-Z]\b|(?i:yes|no|true|false)\b)"
    rf"|(?i:\b(?:{'|'.join(_WORDS)}) or [-$]*\d|\d or (?:{'|'.join(_WORDS)})\b)"
    r"|\b[A-Z]\)? or [a-z]\W*$|^\W*(?i:less|more|fewer|greater) than [-$]*\d"
)
_LABEL = re.compile(r"\(([A-Za-z])\)|([A-Z])[.)]?")
# "A" and "I" before an ordinary word are words themselves, as is "no" in "no doubt".
_LABELS = re.compile(
    r"\(([A-Za-z])\)|^\W*([a-z])\W*$"
    r"|(?<![\w'’.-])(?![AI] (?!or\b|and\b|is\b)[a-z])([A-Z])(?![\w'’+#-]|\.\w)"
)
_TRUTHS = re.compile(
    r"\b(yes|true)\b|\b(false|no(?! (?!(?:or|and|yes|it|he|she|they|i|the|that|because)\b)\w))\b",
    re.IGNORECASE,
)
_SUFFIX = re.compile(r"(?<=[A-Za-z])[+#]+")
_OPTION = re.compile(r"^ *\(?([A-Z])[).] +(.+)$", re.MULTILINE)


def exact(reply: str, expected: str) -> float:
    """Exact match, as the official scripts of SQuAD and HotpotQA compute it."""
    return float(_words(reply) == _words(expected))


def f1(reply: str, expected: str) -> float:
    """Word overlap, as HotpotQA's script computes it: yes and no get no partial credit."""
    given, wanted = _words(reply), _words(expected)
    closed = any(words in (["yes"], ["no"], ["noanswer"]) for words in (given, wanted))
    return 0.0 if closed and given != wanted else _overlap(given, wanted)


def squad_f1(reply: str, expected: str) -> float:
    """Word overlap, as SQuAD's script computes it."""
    given, wanted = _words(reply), _words(expected)
    return _overlap(given, wanted) if given and wanted else float(given == wanted)


def contains(reply: str, expected: str) -> float:
    """Whether the expected words, or the expected number, stand anywhere in the reply."""
    if (wanted := number(expected)) is not None:
        return float(any(_close(given, wanted) for given in _numbers(reply)))
    words = _words(expected)
    return float(bool(words) and f" {' '.join(words)} " in f" {' '.join(_words(reply))} ")


def numeric(reply: str, expected: str) -> float:
    """Whether the one number that the reply settles on is the expected one."""
    if spelled := respelled(expected):
        reply, expected = respelled(reply) or reply, spelled
    wanted = _settled(expected, _numbers)
    given = _settled(reply, _numbers)
    if given is None and "=" in reply and not _DOUBT.search(reply):
        # A calculation ends in its result, unless it lists several: "x = 2, x = 3".
        sides = [side.strip() for side in reply.split("=")]
        if all(len(list(_numbers(side))) > 1 for side in sides[1:-1]):
            given = _settled(sides[-1], _numbers)
    return float(given is not None and wanted is not None and _close(given, wanted))


def choice(reply: str, expected: str, question: str = "") -> float:
    """Whether the one option that the reply picks is the expected one.

    An option is a letter, yes or no. Its text counts too, where the question lists it.
    """
    if _is_truth(expected):
        return float(_settled(reply, _truths) == next(_truths(expected)))
    options = dict(_OPTION.findall(question))
    label = _LABEL.fullmatch(expected.strip())
    named = [letter for letter, text in options.items() if _same(reply, text)]
    if not label:
        return float(_same(reply, expected) or _same(options.get(_pick(reply), "\0"), expected))
    return float((named[0] if len(named) == 1 else _pick(reply)) == (label[1] or label[2]).upper())


def auto(reply: str, expected: str, question: str = "") -> float:
    """Score as a number, a choice or words, going by the expected answer."""
    if number(expected) is not None:
        return numeric(reply, expected)
    if respelled(expected):  # It may also be a list, or a telephone number.
        return float(_same(reply, expected) or numeric(reply, expected))
    if _is_truth(expected) or _LABEL.fullmatch(expected.strip()):
        return choice(reply, expected, question)
    return float(_same(reply, expected))


def number(text: str) -> Fraction | None:
    """Return the number that `text` is. `007` is a code, not a number."""
    text = text.strip().removeprefix("+").removesuffix("%").rstrip()
    match = _NUMBER.fullmatch(text)
    return None if not match or re.match(r"0\d", text) else _value(match)


def respelled(text: str) -> str | None:
    """Return a number that has a decimal comma or other grouping, such as 1.234,5, as 1234.5."""
    if not _DECIMAL_COMMA.fullmatch(text := text.strip()) or number(text) is not None:
        return None
    grouping = _SPACES + "." * ("," in text or text.count(".") > 1)
    return text.translate(str.maketrans(",", ".", grouping))


def reads_either_way(text: str) -> bool:
    """Whether the mark in a number could be a decimal one or a thousands one, as in 1.234."""
    return bool(_EITHER_WAY.fullmatch(text.strip()))


def has_number(text: str) -> bool:
    return _settled(respelled(text) or text, _numbers) is not None


def _words(text: str) -> list[str]:
    return re.sub(r"\b(?:a|an|the)\b", " ", text.lower().translate(_NO_PUNCTUATION)).split()


def _overlap(given: list[str], wanted: list[str]) -> float:
    shared = (Counter(given) & Counter(wanted)).total()
    if not shared:
        return 0.0
    precision, recall = shared / len(given), shared / len(wanted)
    return 2 * precision * recall / (precision + recall)


def _same(reply: str, expected: str) -> bool:
    """Exact match, in any typography, but for what it drops: signs, C++, answers of no words."""
    reply, expected = (
        unicodedata.normalize("NFC", text).translate(_PLAIN_MARKS) for text in (reply, expected)
    )
    if _SUFFIX.findall(reply) != _SUFFIX.findall(expected):
        return False
    if not _words(expected):
        return reply.strip().casefold() == expected.strip().casefold()
    return _words(reply) == _words(expected) and [*_numbers(reply)] == [*_numbers(expected)]


def _settled(reply: str, candidates: Callable[[str], Iterator[H]]) -> H | None:
    """Return the only candidate in the reply, or in the sentences that announce its answer."""
    verdicts = [
        _SENTENCE_END.split(after.lstrip(" :*\n"), maxsplit=1)[0]
        for after in _VERDICT.split(reply)[1:]
    ]
    for parts in (verdicts, [reply]):
        if found := {candidate for part in parts for candidate in candidates(part)}:
            denied = any(_DENIAL.search(part) for part in parts)
            return found.pop() if len(found) == 1 and not denied else None
    return None


def _numbers(text: str) -> Iterator[Fraction]:
    if (word := text.strip(" .!*\n").lower()) in _WORDS:
        yield Fraction(_WORDS.index(word))
    yield from map(_value, _NUMBER.finditer(text))


def _value(match: re.Match[str]) -> Fraction:
    value = Fraction(match["digits"].replace(",", "") + (match["exponent"] or ""))
    value *= Fraction(_SCALES.get((match["scale"] or "").lower(), 1), int(match["under"] or 1))
    return -value if match["minus"] else value


def _close(given: Fraction, wanted: Fraction) -> bool:
    if given.denominator == wanted.denominator == 1:
        return given == wanted
    return abs(given - wanted) <= min(abs(wanted) / 10**6, Fraction(1, 1000))


def _is_truth(expected: str) -> bool:
    return expected.strip(" .").lower() in ("yes", "no", "true", "false")


def _truths(text: str) -> Iterator[bool]:
    return (bool(match[1]) for match in _TRUTHS.finditer(text))


def _pick(reply: str) -> str:
    return _settled(reply, lambda text: ("".join(m).upper() for m in _LABELS.findall(text))) or ""
