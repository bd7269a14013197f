"""Find the names and numbers in a passage that could be the answer instead. No model is asked."""

import math
import re
from bisect import bisect_left

from ice.recipes._passages import terms

# Each takes whole words, so that "$4.5m" never offers "4", nor "Émile Zola" "Zola".
_NUMBER = re.compile(
    r"(?<![^\s(])(?:[^\w\s(]{0,2}\d(?:\S*[\w%])?%?"
    r"|(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve)(?![\w-]))"
    r"(?: (?:hundred|thousand|[bm]illion))?"
)
_CAPITALISED = r"[^\W\d_a-zß-ÿ](?:\.|[\w'’-]+)"
_NAME = re.compile(rf"(?<![\w-]){_CAPITALISED}(?: (?:of |the |de )?{_CAPITALISED})*")
_MOST_RIVALS = 4


def rivals_of(answer: str, question: str, passage: str) -> dict[str, float]:
    """Return phrases of the answer's kind that are nearer the question's words, and by how much."""
    if _NUMBER.search(answer) or re.search(r"\bhow (many|much)\b", question, re.IGNORECASE):
        kind = _NUMBER
    elif answer[0].isupper():
        kind = _NAME
    else:
        return {}
    words = list(re.finditer(r"\w\S*", passage))
    starts, wanted = [word.start() for word in words], terms(question)
    asked = [(at, term) for at, word in enumerate(words) for term in terms(word[0]) & wanted]

    def nearness(phrase: re.Match[str]) -> float:
        """Add 1 / distance, in words, for each of the question's terms."""
        first, last = bisect_left(starts, phrase.start()), bisect_left(starts, phrase.end()) - 1
        near: dict[str, float] = {}
        for at, term in asked:
            near[term] = max(near.get(term, 0), 1 / max(first - at, at - last, 1))
        return math.fsum(near.values())

    places = list(re.finditer(rf"(?<!\w){re.escape(answer)}(?!\w)", passage))
    own = max(map(nearness, places), default=0)
    nearer: dict[str, float] = {}
    scored = [(nearness(phrase), phrase) for phrase in kind.finditer(passage)]
    for near, phrase in sorted(scored, key=lambda pair: -pair[0]):
        apart = all(phrase.start() > at.end() + 1 or at.start() > phrase.end() + 1 for at in places)
        if near > own > 0 and apart and terms(phrase[0]) - wanted:
            nearer.setdefault(phrase[0], near / own)
    return dict(list(nearer.items())[:_MOST_RIVALS])
