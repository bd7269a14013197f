"""The words of a text in any script, and those of a query that are worth looking for."""

import functools
import re
import unicodedata

_MAX_WORDS = 200

# Left out, so that a passage which shares only these with a query is not a hit.
_COMMON = re.compile(
    "a|an|and|are|as|at|be|by|did|do|does|for|from|had|has|have|how|in|is|it|many|much|of|on|or|s"
    "|that|the|to|was|were|what|when|where|which|who|whom|whose|why|with"
)
_HAN = "\u3400-\u9fff\U00020000-\U0003ffff"
# Thai, Lao, Myanmar, Khmer and kana have no spaces, and Hangul's words run into their particles.
_UNSPACED = f"{_HAN}\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3\u3041-\u30fa\u30fc\uac00-\ud7a3"
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # To `re`, their vowel signs are no part of a word.
_WORD = re.compile(rf"[{_UNSPACED}]+|(?:[^\W_{_UNSPACED}]+|[{_INDIC}])+")
# The vowel points of Hebrew and Arabic, stress marks, and invisible hyphens and joiners.
_OPTIONAL = re.compile("[\u0591-\u05bd\u0640\u064b-\u065f\u0300-\u036f\xad\u200c\u200d]")
_STEMMERS = {
    "LATIN": "english",
    "CYRILLIC": "russian",
    "GREEK": "greek",
    "ARABIC": "arabic",
    "DEVANAGARI": "hindi",
    "TAMIL": "tamil",
}


def keywords(query: str) -> list[str]:
    words = list(dict.fromkeys(_words(query)))
    return ([word for word in words if not _COMMON.fullmatch(word)] or words)[:_MAX_WORDS]


def terms(text: str) -> str:
    """Return the forms under which a text's words are indexed, with a space between them."""
    return " ".join(map(_forms, _words(text)))


def query_terms(query: str) -> list[str]:
    return list(dict.fromkeys(terms(" ".join(keywords(query))).split()))[:_MAX_WORDS]


def _words(text: str) -> list[str]:
    return _WORD.findall(_OPTIONAL.sub("", unicodedata.normalize("NFKC", text).lower()))


@functools.lru_cache(maxsize=50_000)
def _forms(word: str) -> str:
    """Return a word's stem without accents or, in a script without spaces, its pairs of signs."""
    if re.match(f"[{_UNSPACED}]", word):
        pairs = [word[at : at + 2] for at in range(len(word) - 1)]
        return " ".join(pairs + re.findall(f"[{_HAN}]", word)) or word
    script = unicodedata.name(word[0], "?").split()[0]
    if script == "LATIN":
        word = _OPTIONAL.sub("", unicodedata.normalize("NFD", word.casefold()))
    if script not in _STEMMERS:
        return word
    from Stemmer import Stemmer

    return str(Stemmer(_STEMMERS[script], 0).stemWord(word))  # Threads cannot share one.
