"""Reason several times over, and go with the majority."""

import re
from collections import Counter

from ice.recipe import recipe
from ice.recipes._answer import UNKNOWN, Answer, checked, within
from ice.recipes._reasoning import work_out
from ice.trace import notice
from ice.utils import map_async

_DRESSING = "\"'“”‘’*`"


def ballot(answer: str) -> str:
    """Spell an answer so that "The **Nile**." counts with "nile", and "1,200.0" with "1200"."""
    text = re.sub(r"(?<=\d),(?=\d{3}\b)|(?<=\d)\.0+\b(?!\.\d)", "", answer.casefold())
    words = (word.lstrip(_DRESSING).rstrip(f".!{_DRESSING}") or word for word in text.split())
    return re.sub(r"^(the|an?) ", "", " ".join(words))


async def vote(question: str, samples: int = 5, temperature: float = 0.7) -> str:
    """Sample several lines of reasoning, and give the commonest answer."""
    question, samples = checked(question), within("samples", samples, 1, 1000)
    temperature = within("temperature", temperature, 0, 2)
    attempts = await map_async(range(samples), lambda _: work_out(question, temperature))
    answers = [answer for _, answer in attempts if answer]
    if not answers:
        return UNKNOWN
    votes = Counter(map(ballot, answers))
    winner = max(answers, key=lambda answer: votes[ballot(answer)])
    notice(f"Agreement: {votes[ballot(winner)]} of {samples} samples.")
    return Answer(winner, confidence=votes[ballot(winner)] / samples)


recipe.main(vote)
