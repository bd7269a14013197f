"""Whether a reply matches one expected answer, by its words, its number, its date or its choice."""

import contextlib
import datetime
import json
import re
import string
import threading
import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import TypeVar

from ice._values import MARK, Plain, as_text
from ice.errors import UsageError, needs_extra
from ice.evals._answers import best, is_declined, probabilities_in
from ice.evals._columns import by_key
from ice.evals._expected import accepted, offered
from ice.evals._quantities import (
    UNSPACED,
    WORDS,
    are_close,
    currencies_differ,
    date,
    dates,
    has_unit,
    number,
    numbers,
    part_of_date,
    parts_of_dates,
    plain,
    respelled,
    time_of_day,
)

H = TypeVar("H", bound=Hashable)

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_SHEETS_DAY_ZERO = datetime.date(1899, 12, 30)
_CHARACTER = re.compile(f"[{UNSPACED}]")
_CITATION = re.compile(r"(?<=[\w.!?]) ?(?:\[\d{1,3}\])+|(?<![\w/.-])[\w/.-]+\.[a-z]{2,5}:\d+")
_VERDICT = re.compile(r"####|\banswer\**(?: is\b|:)", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=[.!])\s+(?!or\b)|\n(?!\s*or\b)", re.IGNORECASE)
_DOUBT = re.compile(r"\b(?:or|not|maybe|perhaps)\b", re.IGNORECASE)
# What denies a candidate, offers another that would not be counted, or makes it part of a formula.
_NOT = r"(?:\bnot|\bcannot|n't) +(?:(?:be|quite|really) )?[-$(]*"
_NOT_THE_CHOICE = re.compile(rf"{_NOT}(?:[A-Z]|(?i:yes|no|true|false))\b|\b[A-Z]\)? or [a-z]\W*$")
_NOT_THE_NUMBER = re.compile(
    rf"{_NOT}(?:[A-Z][A-Za-z]{{1,8}}\.? ?)?\d"
    rf"|(?i:\b(?:{'|'.join(WORDS)}) or [-$]*\d|\d or (?:{'|'.join(WORDS)})\b)"
    r"|(?i:^\W*(?:(?:it|there)(?: is|'s| was| are| were) )?"
    r"(?:(?:less|more|fewer|greater) than|over|under) [-$]*\d)"
    r"|^(?i:before|after) (?:\d{4}|\d\d? [A-Z]|[A-Z][a-z]+ \d)|\b\d{3}0s\b|\d[²³^]"
    r"|(?:(?<!\S)[<>]=?|\b[a-z][<>]|[≤≥≠±]) ?-?\d|\\(?:sqrt|pi|frac|pm|[lg]eq?|ln|log)\b|[√π]"
)
_FORMULA = re.compile(
    r"\\[a-z]|[<>=^≤≥≠±√]|[\w)](?: [+*] |[+*])[\w(]|^-[^\s\d]|^[(\[]-?\d[^,]*,.*[)\]]$"
)
_LABEL = re.compile(r"\(([A-Za-z])\)|([A-Z])[.)]?")
# "A" and "I" before an ordinary word are words themselves, as is "no" in "no doubt".
_LABELS = re.compile(
    r"\(([A-Za-z])\)|^\W*([a-z])\W*$"
    r"|(?<![\w'.-])(?![AI] (?!or\b|and\b|is\b)[a-z])([A-Z])(?![\w'+#-]|\.\w)"
)
_TRUTHS = re.compile(
    r"\b(yes|true)\b|\b(false|no(?! (?!(?:or|and|yes|it|he|she|they|i|the|that|because)\b)\w))\b",
    re.IGNORECASE,
)
_AMOUNT = re.compile(
    r"(-?\d[\d.,]*)(?: |(?=°|[a-zA-Z]{2}))([a-z]{2,}s|[a-z]+/[a-z]+|°[CF]?|[cmk]?[mgl][²³]?"
    r"|[kMGT]?(?:Wh?|Hz|B|V|J)|s|h|min|ft|feet|mph|lb|oz|kcal)"
)
# "Or" parts no items, since it hedges. Nor does the comma of 1,000 or 3,5.
_BETWEEN_ITEMS = re.compile(r"(?<!\d),|,(?!\d)|;|(?:^|\n)[-*•] (?!\d)|\n| and |(?<=\w\w) & ", re.I)
_SUFFIX = re.compile(r"(?<=[A-Za-z])(?:[+#]+|-$)")


def match(metric: str, answer: Plain, expected: Plain, row: Mapping[str, Plain]) -> float | None:
    """Score any answer by a metric. None means that it has several parts, and none is named."""
    is_closed = isinstance(answer, bool)
    if isinstance(answer, (list, dict)):
        if isinstance(expected, str):
            with contextlib.suppress(ValueError, RecursionError):
                expected = json.loads(expected) if expected[:1] in "[{" else expected
        if answer == expected:
            return 1.0
        if isinstance(answer, dict) and isinstance(expected, dict):
            given = by_key(answer)
            parts = by_key(expected).items()
            scores = (match(metric, given.get(key), part, {}) or 0.0 for key, part in parts)
            return min(scores, default=0.0)
        if odds := probabilities_in(answer):
            answer, is_closed = best(odds), True
        elif isinstance(answer, list) and isinstance(expected, list) and len(answer) != 1:
            same = len(answer) == len(expected)
            pairs = zip(answer, expected, strict=False)
            return min(match(metric, *pair, {}) or 0.0 for pair in pairs) if same else 0.0
        elif len(answer) == 1:
            [part] = answer.values() if isinstance(answer, dict) else answer
            return match(metric, part, expected, row)
        elif not (metric in ("contains", "f1", "squad_f1") and _is_texts(answer)):
            return None if answer and MARK not in answer else 0.0
    reply, wanted = as_text(answer), accepted(expected)
    if metric not in ("auto", "choice"):
        return max(METRICS[metric](reply, each) for each in wanted)
    if is_closed and _is_truth(reply):  # Labels are often 1 and 0.
        wanted = [{"1": "yes", "0": "no"}.get(each, each) for each in wanted]
    if answer is None and any(map(is_declined, wanted)):  # How a step says that it does not know.
        return 1.0
    options = offered(row, expected)
    is_index = type(answer) is int and 0 <= answer < len(options) and _LABEL.fullmatch(wanted[0])
    if is_index and not any(number(text) is not None for text in options.values()):
        reply = f"({[*options][answer]})"
    return max(METRICS[metric](reply, each, options) for each in wanted)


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
    reply, expected = _uncited(reply), plain(expected)
    found = False
    if (wanted := number(respelled(expected) or expected)) is not None:
        found = any(are_close(given, wanted) for given in numbers(reply))
        if number(expected) is not None and expected.lower() not in WORDS:
            return float(found)
    if re.fullmatch(r"\w{2,}(?:[._]\w{2,})+", expected):  # A name in code, as in `os.open(path)`.
        found |= bool(re.search(rf"\b{re.escape(expected)}\b", reply))
    same = _has_words(reply, expected)
    if len(items := _items(expected)) > 1 and all(map(_words, items)):  # "A" counts as no word.
        same |= _has_words(" and ".join(_items(reply)), " and ".join(items))
    return float(found or (same and (wanted is None or wanted >= 0)))


def numeric(reply: str, expected: str) -> float:
    """Whether the one number that the reply settles on is the expected one."""
    reply, expected = _uncited(reply), plain(expected)
    reply, expected = respelled(reply.rstrip(".")) or reply, respelled(expected) or expected
    wanted, given = _settled(expected, numbers), _settled(reply, numbers)
    if given is None:  # A decimal comma within a sentence.
        given = _settled(re.sub(r"(?<![\d,.])(\d+),(\d\d?)(?![\d,])", r"\1.\2", reply), numbers)
    if given is None and "=" in reply and not _DOUBT.search(reply):
        # A calculation ends in its result, unless it lists several: "x = 2, x = 3".
        sides = [side.strip() for side in reply.split("=")]
        if all(len(list(numbers(side))) > 1 for side in sides[1:-1]):
            given = _settled(sides[-1], numbers)
    if given is None or wanted is None or currencies_differ(reply, expected):
        return 0.0
    as_shares = given / (100 if "%" in reply else 1), wanted / (100 if "%" in expected else 1)
    return float(are_close(given, wanted) or are_close(*as_shares))


def choice(reply: str, expected: str, options: Mapping[str, str] = {}) -> float:
    """Whether the one option that the reply picks is the expected one.

    An option is a letter, yes or no. Its text counts too, where the row has it.
    """
    reply, expected = plain(reply), plain(expected)
    if not (label := _LABEL.fullmatch(expected)):
        if _is_truth(expected) and (truth := _settled(reply, _truths)) is not None:
            return float(truth == next(_truths(expected)))
        picked = options.get(_pick(reply))
        return float(_says(reply, expected) or (picked is not None and _same(picked, expected)))
    named = [letter for letter, text in options.items() if _says(reply, text)]
    return float((named[0] if len(named) == 1 else _pick(reply)) == (label[1] or label[2]).upper())


def auto(reply: str, expected: str, options: Mapping[str, str] = {}) -> float:
    """Score as a number, a date, a choice or words, going by the expected answer."""
    if is_declined(reply) or is_declined(expected):
        return float(is_declined(reply) and is_declined(expected))
    wanted = re.sub(r"^\$?#### |(?<=\n)\$$|(?<=\d)\.$", "", plain(expected)).strip()
    if wanted in ("Y", "N") and not options and _settled(reply, _truths) is not None:
        wanted = "yes" if wanted == "Y" else "no"
    elif option := re.fullmatch(r"\(?([A-J])\) +([^()\n]+)", wanted):  # A letter and its text.
        if _says(reply, wanted):
            return 1.0
        wanted, options = option[1], {**options, option[1]: option[2]}
    if (options or _is_truth(wanted) or _LABEL.fullmatch(wanted)) and (
        (score := choice(reply, wanted, options)) or _LABEL.fullmatch(wanted)
    ):
        return score
    if days := date(wanted):
        return float(
            _settled(plain(reply), dates) == days and (len(days) == 1 or _in_order(reply, wanted))
        )
    if (part := part_of_date(wanted)) and _settled(plain(reply), parts_of_dates) == part:
        return 1.0
    if (clock := time_of_day(wanted)) and clock == time_of_day(plain(reply)):
        return 1.0
    if re.fullmatch(r"\d{5}", wanted) and len(days := date(plain(reply))) == 1:
        return float((min(days) - _SHEETS_DAY_ZERO).days == int(wanted))  # A date, unformatted.
    if number(wanted) is not None:
        return numeric(reply, wanted)
    if (amount := _AMOUNT.fullmatch(wanted)) and number(amount[1]) is not None:
        # The unit may be left out, or stand in a sentence, but may not be another.
        bare = number(plain(reply).rstrip(".")) is not None and not has_unit(reply)
        unit = rf"(?<![a-z/]){re.escape(amount[2])}(?![\w/])"
        if (bare or re.search(unit, reply, re.IGNORECASE)) and numeric(reply, amount[1]):
            return 1.0
    if respelled(wanted) and numeric(reply, wanted):  # It may also be a list.
        return 1.0
    return float(_says(_uncited(reply), wanted) or _same(reply, wanted))


def math(reply: str, expected: str) -> float:
    """Whether the reply is mathematically equal to the expected answer, by `math-verify`."""
    try:
        from math_verify import parse, verify  # type: ignore[import-untyped]
    except ImportError:
        raise UsageError(needs_extra("--scorer math", "math")) from None
    # Its time limit is a signal, which only the main thread can take.
    seconds = 5 if threading.current_thread() is threading.main_thread() else None
    wanted, given = (
        parse(
            text
            if re.search(r"\$|\\boxed|\\[(\[]|(?<![\\\w])[A-Za-z]{2,} ", text)
            else f"${text}$",
            parsing_timeout=seconds,
        )
        for text in (expected, reply)
    )
    return float(verify(wanted, given, timeout_seconds=seconds))


METRICS: dict[str, Callable[..., float]] = {
    metric.__name__: metric
    for metric in (auto, exact, f1, squad_f1, numeric, choice, contains, math)
}


def has_number(text: str) -> bool:
    return _settled(respelled(text := plain(text)) or text, numbers) is not None


def _in_order(reply: str, expected: str) -> bool:
    """Whether a date that can be read two ways is written in the same order."""
    given, wanted = (re.findall(r"0*(\d+)", text) for text in (reply, expected))
    return given[-3:] == wanted


def _is_texts(answer: Plain) -> bool:
    return isinstance(answer, list) and all(isinstance(each, str) for each in answer)


def _uncited(reply: str) -> str:
    return _CITATION.sub("", plain(reply))


def _words(text: str) -> list[str]:
    if _CHARACTER.search(text):  # Each character counts as a word, as in MLQA's script.
        text = _CHARACTER.sub(r" \g<0> ", _unpunctuated(text))
    return re.sub(r"\b(?:a|an|the)\b", " ", text.lower().translate(_NO_PUNCTUATION)).split()


def _has_words(reply: str, expected: str) -> bool:
    words = _words(expected)
    return bool(words) and f" {' '.join(words)} " in f" {' '.join(_words(reply))} "


def _unpunctuated(text: str) -> str:
    if not text.isascii():
        text = "".join(each for each in text if unicodedata.category(each)[0] != "P")
    return text.translate(_NO_PUNCTUATION)


def _overlap(given: list[str], wanted: list[str]) -> float:
    shared = (Counter(given) & Counter(wanted)).total()
    if not shared:
        return 0.0
    precision, recall = shared / len(given), shared / len(wanted)
    return 2 * precision * recall / (precision + recall)


def _says(reply: str, expected: str) -> bool:
    """Whether the reply is the expected text, or announces it as its answer."""
    verdicts = _verdicts(reply)
    return _same(reply, expected) or (bool(verdicts) and all(_same(v, expected) for v in verdicts))


def _same(reply: str, expected: str) -> bool:
    """The same text, or the same items in the same order, however they are joined."""
    given, wanted = _items(reply), _items(expected)
    is_list = len(given) == len(wanted) > 1 and not _FORMULA.search(expected)
    return _same_text(reply, expected) or (is_list and all(map(_same_text, given, wanted)))


def _items(text: str) -> list[str]:
    return [item for part in _BETWEEN_ITEMS.split(plain(text)) if (item := part.strip())]


def _same_text(reply: str, expected: str) -> bool:
    """The same words in any typography, with the same numbers and signs."""
    texts = [respelled(text) or text for text in (plain(reply), plain(expected))]
    if any(map(_FORMULA.search, texts)):
        one, two = (re.sub(r"[\s$]|\^\{(\w)\}", _exponent, text).strip(".*") for text in texts)
        return one.casefold() == two.casefold()
    if (value := number(texts[1])) is not None and number(texts[0].rstrip(".")) == value:
        return not currencies_differ(*texts)
    if re.fullmatch(r"[A-Z](?:[,;] ?[A-Z])+", texts[1]):  # Here "A" is no article.
        return re.findall(r"\w+", texts[0].upper()) == re.findall(r"\w", texts[1])
    # An article at the end is a letter, as in "vitamin A".
    one, two = (
        "".join(re.sub(r"\b(?:an?|the) (?=\S)", "", _unpunctuated(text).casefold()).split()) or text
        for text in texts
    )
    return one == two and all([*find(texts[0])] == [*find(texts[1])] for find in _MARKS)


_MARKS: tuple[Callable[[str], Iterable[object]], ...] = (_SUFFIX.findall, numbers)


def _exponent(match: re.Match[str]) -> str:
    return f"^{match[1]}" if match[1] else ""


def _verdicts(reply: str) -> list[str]:
    found = (
        _SENTENCE_END.split(after.lstrip(" :*\n"), maxsplit=1)[0]
        for after in _VERDICT.split(reply)[1:]
    )
    return [verdict for verdict in found if verdict.strip("$ ")]


def _settled(reply: str, candidates: Callable[[str], Iterator[H]]) -> H | None:
    """Return the only candidate in the reply, or in the sentences that announce its answer."""
    for parts in (_verdicts(reply), [reply]):
        if found := {candidate for part in parts for candidate in candidates(part)}:
            is_quantity = candidates in (numbers, dates, parts_of_dates)
            denial = _NOT_THE_NUMBER if is_quantity else _NOT_THE_CHOICE
            denied = any(map(denial.search, parts))
            return found.pop() if len(found) == 1 and not denied else None
    return None


def _is_truth(expected: str) -> bool:
    return expected.strip(" .").lower() in ("yes", "no", "true", "false")


def _truths(text: str) -> Iterator[bool]:
    return (bool(match[1]) for match in _TRUTHS.finditer(text))


def _pick(reply: str) -> str:
    return _settled(reply, lambda text: ("".join(m).upper() for m in _LABELS.findall(text))) or ""
