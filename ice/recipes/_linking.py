"""Find two passages that hold an answer between them, by following the names in the first.

No model is asked: a small one cannot word the second search, and this costs no tokens.
"""

import re
from collections.abc import Sequence

from ice.recipe import recipe
from ice.recipes._passages import rarity, terms
from ice.search import Hit, retrieve
from ice.utils import map_async

_NAME = re.compile(r"[A-Z][\w'’-]+(?: (?:of |the |de )?[A-Z][\w'’-]+)*")
_MOST_NAMES = 12
_STARTS = 2


async def follow_names(question: str, hit: Hit) -> list[Hit]:
    """Search for the question's words that a passage lacks, and the names that it brings in."""
    covered = _terms(hit)
    lacking = [word for word in re.findall(r"[^\W_]+", question) if terms(word) - covered]
    query = " ".join([*lacking, *_new_names(question, hit)[:_MOST_NAMES]])
    return await retrieve(query) if query else []


async def link_passages(question: str, known: Sequence[Hit] = ()) -> list[Hit]:
    """Return the best pair among the passages `known`, a search's, and those that they lead to."""
    hits = await retrieve(question)
    leads = await map_async(hits[:_STARTS], lambda hit: follow_names(question, hit))
    pairs = [
        (first, second, 0.05 * first_rank + 0.02 * second_rank)
        for first_rank, (first, led_to) in enumerate(zip(hits, leads, strict=False))
        for ranking in (led_to, hits, known)
        for second_rank, second in enumerate(ranking)
        if second != first
    ]
    if not pairs:
        return hits[:1] or list(known[-1:])
    pool = {hit: _terms(hit) & terms(question) for pair in pairs for hit in pair[:2]}
    weights = rarity(list(pool.values()))

    def merit(pair: tuple[Hit, Hit, float]) -> float:
        first, second, lowness = pair
        covered = sum(weights[term] for term in sorted(pool[first] | pool[second]))
        return covered / (sum(weights.values()) or 1) + _ties(question, first, second) - lowness

    # A passage whose subject the question names is where the trail starts, so it comes first.
    return sorted(max(pairs, key=merit)[:2], key=lambda hit: not subject(hit) <= terms(question))


def _ties(question: str, first: Hit, second: Hit) -> float:
    """Reward a pair whose subjects are named: by the question, or the second's by the first."""
    asked, one, other = terms(question), subject(first), subject(second)
    named = [bool(one) and one <= asked, not other <= one and other <= asked | _terms(first)]
    shared = any(name in f"{second.title} {second.text}" for name in _new_names(question, first))
    return 0.2 * sum(named) + 0.1 * shared - 0.1 * (first.title == second.title)


def _new_names(question: str, hit: Hit) -> list[str]:
    old = terms(question) | subject(hit)
    return [name for name in dict.fromkeys(_NAME.findall(hit.text)) if terms(name) - old]


def subject(hit: Hit) -> set[str]:
    """Return the terms of a title, without a qualifier such as "(film)" or ", Ohio"."""
    return terms(re.split(r" \(|, | [-|–] ", hit.title)[0])


def _terms(hit: Hit) -> set[str]:
    return terms(f"{hit.title} {hit.text}")


recipe.main(link_passages)
