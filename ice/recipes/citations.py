"""Find the words in some passages that support an answer. No model is asked, so none is made up."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace

from ice.recipes.answers import Answer
from ice.search import Hit
from ice.utils import split_sentences

# The question's words settle which sentence is meant, where the answer is in several or in none.
QUESTION_WEIGHT = 0.5
# The share of a further statement that a passage must hold, to be cited for it.
LEAST_SHARE = 0.5

_AS_TYPED = str.maketrans("‘’‐–—−", "''----", "\xad")


def cited(question: str, answer: str, passages: Sequence[Hit]) -> Answer:
    """Return the answer with the passages that it used, each with a quotation."""
    quotes = [(hit, text, _grams(text)) for hit in passages for text in _sentences(hit.text)]
    asked = _grams(question)
    sources: dict[Hit, str] = {}
    for said in map(_grams, _sentences(answer) if quotes else ()):
        hit, text, grams = max(quotes, key=lambda quote: _fit(said, asked, quote[2]))
        if not sources or _share(said, grams) >= LEAST_SHARE:
            sources.setdefault(hit, text)
    return Answer(answer, sources=[replace(hit, quote=text) for hit, text in sources.items()])


def citation(hit: Hit) -> str:
    """Name a source for a reader, with its quotation."""
    quote = f"\n  “{' '.join(hit.quote.split())}”" if hit.quote else ""
    return f"Source: {hit.title} ({hit.source}){quote}"


def as_typed(text: str) -> str:
    """Spell a text as it would be typed, whatever the typesetter made of it."""
    return " ".join(unicodedata.normalize("NFKC", text).translate(_AS_TYPED).casefold().split())


def _sentences(text: str) -> list[str]:
    found = (each for paragraph in text.split("\n\n") for each in split_sentences(paragraph))
    return [sentence for sentence in found if any(map(str.isalnum, sentence))]


def _grams(text: str) -> set[str]:
    """Runs of three characters, which match across word endings and need no spaces."""
    letters = "".join(char if char.isalnum() else " " for char in as_typed(text))
    padded = f" {' '.join(letters.split())} "
    return {padded[start : start + 3] for start in range(len(padded) - 2)}


def _fit(said: set[str], asked: set[str], quote: set[str]) -> float:
    # Squared, so that a few letters in common by chance count for little.
    return _share(said, quote) ** 2 + QUESTION_WEIGHT * _share(asked, quote)


def _share(part: set[str], whole: set[str]) -> float:
    return len(part & whole) / (len(part) or 1)
