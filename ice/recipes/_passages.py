"""Cut passages down to what bears on a question. No model is asked."""

import math
import re
import textwrap
from collections import Counter
from collections.abc import Sequence

from ice._text import split_sentences

_COMMON_WORDS = re.compile(
    "a|also|an|and|are|as|at|be|been|both|by|did|do|does|for|from|had|has|have|he|her|his|how|in|is"
    "|it|its|many|much|of|on|or|s|she|that|the|their|this|to|was|were|what|when|where|which|who"
    "|whom|whose|why|with"
)


def terms(text: str) -> set[str]:
    """Return the telling words of a text, cut short so that "founded" meets "founder"."""
    words = re.findall(r"[^\W_]+", text.lower())
    return {word.removesuffix("s")[:5] for word in words if not _COMMON_WORDS.fullmatch(word)}


def rarity(texts: Sequence[set[str]]) -> dict[str, float]:
    """Weigh each term by how few of the texts hold it."""
    counts = Counter(term for text in texts for term in text)
    return {term: math.log(1 + len(texts) / count) for term, count in counts.items()}


def by_relevance(question: str, texts: Sequence[str]) -> list[int]:
    """Return the texts' positions, starting with the one that shares most with the question."""
    wanted = terms(question)
    shared = [terms(text) & wanted for text in texts]
    weights = rarity(shared)
    return sorted(range(len(texts)), key=lambda i: -math.fsum(weights[term] for term in shared[i]))


def excerpt(question: str, text: str, characters: int) -> str:
    """Keep the best sentence, and as many of the next best as fit, in their own order."""
    # A table or a transcript can be one endless sentence.
    sentences = [piece for each in split_sentences(text) for piece in _pieces(each)]
    kept: list[int] = []
    for position in by_relevance(question, sentences):
        characters -= len(sentences[position])
        if kept and characters < 0:
            break
        kept.append(position)
    return " ".join(sentences[position] for position in sorted(kept))


def _pieces(sentence: str, longest: int = 1000) -> list[str]:
    return textwrap.wrap(sentence, longest) if len(sentence) > longest else [sentence]


def names_lacking(question: str, text: str) -> int:
    """Count the question's names and numbers that the text does not have."""
    names = re.findall(r"(?<=[\w,] )[A-Z\d]\w+", question)
    return len(terms(" ".join(names)) - terms(text))


def is_invented(answer: str, passage: str) -> bool:
    """Say whether an answer has names or years, and the passage has none of them."""
    telling = terms(" ".join(re.findall(r"[A-Z]\w+|\b\d{4}\b", answer)))
    return bool(telling) and not telling & terms(passage)
