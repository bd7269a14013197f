"""Find the words in some passages that support an answer. No model is asked, so none is made up."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ice.recipes.answers import Answer
from ice.search import Hit
from ice.utils import split_sentences

# The question's words settle which sentence is meant, where the answer is in several or in none.
QUESTION_WEIGHT = 0.5
# The share of a further statement that a passage must hold, to be cited for it.
LEAST_SHARE = 0.5
# Unrelated texts have fewer runs of characters than this in common, by share or by number.
CHANCE_SHARE, CHANCE_COUNT = 0.35, 4
# Yes and no have at most this many letters in most languages, and are seldom in the passage.
LONGEST_VERDICT = 4
# More runs of characters than this make a phrase, even in a script without spaces.
PHRASE = 20
# A word is found, whatever its ending, if a passage has this share of it.
WORD_SHARE = 0.7
# A row or an item of up to this many characters is quoted whole.
LONGEST_ROW = 300

_AS_TYPED = str.maketrans("‘’‐–—−", "''----", "\xad")


def cited(question: str, answer: str, passages: Sequence[Hit]) -> Answer:
    """Return the answer with the passages that it used, each with a quotation."""
    quotes = [(hit, text, _grams(text)) for hit in passages for text in _quotations(hit.text)]
    asked, titles = _grams(question), {hit: _grams(hit.title) for hit in passages}
    sources: dict[Hit, str] = {}
    for statement in _statements(answer):
        said = _grams(statement)
        holding = {hit for hit in passages if _could_say(hit, statement)}
        related = [
            (hit, text, grams)
            for hit, text, grams in quotes
            if hit in holding
            and any(_beyond_chance(part, grams | titles[hit]) for part in (said, asked))
        ]
        if not related:
            continue
        hit, text, grams = max(related, key=lambda quote: _fit(said, asked, quote[2]))
        if not sources or _share(said, grams) >= LEAST_SHARE:
            sources.setdefault(hit, text)
    return Answer(answer, sources=[replace(hit, quote=text) for hit, text in sources.items()])


def citation(hit: Hit | str) -> str:
    """Name a source for a reader, with its quotation."""
    if not isinstance(hit, Hit):
        return f"Source: {hit}"
    quote = f"\n  “{' '.join(hit.quote.split())}”" if hit.quote else ""
    return f"Source: {hit.title} ({hit.source}){quote}"


def as_typed(text: str) -> str:
    """Spell a text as it would be typed, whatever the typesetter made of it."""
    return " ".join(unicodedata.normalize("NFKC", text).translate(_AS_TYPED).casefold().split())


def _quotations(text: str) -> Iterator[str]:
    """Yield each sentence. Single newlines part rows, items and lines of code, which stay whole."""
    for lines in map(str.splitlines, text.split("\n\n")):
        for line in lines:
            whole = len(lines) > 1 and len(line) <= LONGEST_ROW
            yield from filter(_has_words, [line.strip()] if whole else split_sentences(line))


def _statements(answer: str) -> Iterator[str]:
    for line in answer.splitlines():
        sentences = list(filter(_has_words, split_sentences(line)))
        numbered = len(sentences) > 1 and sentences[0].rstrip(".").isdecimal()
        yield from sentences[numbered:]  # An item's number states nothing.


def _could_say(hit: Hit, statement: str) -> bool:
    """A passage that is only on the question's subject is no source for a name or a figure."""
    whole = f"{hit.title}\n{hit.text}"
    figures, stated = _figures(statement), _figures(whole)
    if figures & stated:
        return True
    if figures and stated and len(_grams(statement)) <= PHRASE:
        return False
    if not figures and sum(map(str.isalpha, re.split("[,，、]", statement)[0])) <= LONGEST_VERDICT:
        return True
    # A long passage has many runs of characters by chance, so only those of a found word count.
    grams, words = _grams(whole), list(map(_grams, statement.split()))
    found = (word for word in words if len(word) > PHRASE or _share(word, grams) >= WORD_SHARE)
    return sum(len(word & grams) for word in found) >= CHANCE_SHARE * sum(map(len, words))


def _figures(text: str) -> set[str]:
    """Return each number without its separators, and in the parts that they cut it into."""
    numbers = re.findall(r"\d+(?:[.,' ]\d+)*", as_typed(text))
    parts = [re.findall(r"\d+", number) for number in numbers]
    return {figure.lstrip("0") for each in parts for figure in ("".join(each), *each)} - {""}


def _has_words(text: str) -> bool:
    return any(map(str.isalnum, text))


def _grams(text: str) -> set[str]:
    """Runs of three characters, which match across word endings. A wide character is a word."""
    letters = "".join(char if char.isalnum() else " " for char in as_typed(text))
    letters = "".join(f" {c} " if unicodedata.east_asian_width(c) == "W" else c for c in letters)
    padded = f" {' '.join(letters.split())} "
    return {padded[start : start + 3] for start in range(len(padded) - 2)}


def _fit(said: set[str], asked: set[str], quote: set[str]) -> float:
    # Squared, so that a few letters in common by chance count for little.
    return _share(said, quote) ** 2 + QUESTION_WEIGHT * _share(asked, quote)


def _beyond_chance(part: set[str], whole: set[str]) -> bool:
    return len(part & whole) >= min(len(part), CHANCE_COUNT) and _share(part, whole) >= CHANCE_SHARE


def _share(part: set[str], whole: set[str]) -> float:
    return len(part & whole) / (len(part) or 1)
