"""Find the names and numbers in a passage that could be the answer instead. No model is asked."""

import math
import re

from ice.recipes._passages import NAME, terms

_NUMBER = re.compile(
    r"\b(?:\d(?:[\d,.]*\d)?|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve)\b"
    r"(?: [bm]illion)?"
)
_MOST_RIVALS = 4


def rivals_of(answer: str, question: str, passage: str) -> dict[str, float]:
    """Return phrases of the answer's kind, each with how many times nearer it is to the question."""
    if _NUMBER.search(answer) or re.search(r"\bhow (many|much)\b", question, re.IGNORECASE):
        phrases = _NUMBER.findall(passage)
    else:
        phrases = NAME.findall(passage) if answer[0].isupper() else []
    if not (own := _nearness(answer, question, passage)):
        return {}
    ratios = {
        phrase: _nearness(phrase, question, passage) / own
        for phrase in dict.fromkeys(phrases)
        if terms(phrase) - terms(question) and phrase not in answer and answer not in phrase
    }
    nearest = sorted(ratios, key=lambda phrase: -ratios[phrase])[:_MOST_RIVALS]
    return {phrase: ratios[phrase] for phrase in nearest if ratios[phrase] > 1}


def _nearness(phrase: str, question: str, passage: str) -> float:
    """Add 1 / distance for each of the question's terms, at the phrase's best place."""
    wanted, sums = terms(question), [0.0]
    for place in re.finditer(rf"(?<!\w){re.escape(phrase)}(?!\w)", passage):
        before, after = passage[: place.start()].split(), passage[place.end() :].split()
        near = dict.fromkeys(terms(phrase) & wanted, 1.0)
        for side in (reversed(before), after):
            words = (word for word in side if re.search(r"\w", word))
            for distance, word in enumerate(words, 1):
                for term in terms(word) & wanted:
                    near[term] = max(near.get(term, 0), 1 / distance)
        sums.append(math.fsum(near.values()))
    return max(sums)
