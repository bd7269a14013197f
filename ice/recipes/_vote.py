"""Reason several times over, and go with the majority."""

from collections import Counter

from ice.recipe import recipe
from ice.recipes.answers import UNKNOWN, Answer, require_question, require_range, unknown
from ice.recipes.citations import as_typed
from ice.recipes.thinking import think
from ice.tools import generative
from ice.trace import notice
from ice.utils import map_async

# An answer is compared with this many of the commonest, so that the cost grows linearly.
LEADERS = 3

EXAMPLES = [
    ({"first": "the Nile", "second": "Nile River"}, True),
    ({"first": "yes", "second": "no"}, False),
    ({"first": "18", "second": "19"}, False),
    ({"first": "1,200", "second": "1200.0"}, True),
]


@generative(context=False, examples=EXAMPLES)
async def agree(first: str, second: str) -> bool:
    """Do these two answers say the same thing?"""


async def tally(answers: list[str]) -> Counter[str]:
    """Count the votes for each answer, under its commonest wording."""
    votes: Counter[str] = Counter()
    for answer, count in Counter(answers).most_common():
        for leader, _ in votes.most_common(LEADERS):
            if as_typed(leader) == as_typed(answer) or await agree(leader, answer):
                votes[leader] += count
                break
        else:
            votes[answer] = count
    return votes


async def vote(question: str, samples: int = 5, temperature: float = 0.7) -> str:
    """Sample several lines of reasoning, and give the commonest answer."""
    question, samples = require_question(question), require_range("samples", samples, 1, 1000)
    sample = think.using(temperature=require_range("temperature", temperature, 0, 2))
    attempts = await map_async(range(samples), lambda _: sample(question))
    votes = await tally([attempt.answer for attempt in attempts if attempt.answer])
    votes[UNKNOWN] += samples - votes.total()
    [(winner, count)] = votes.most_common(1)
    if winner == UNKNOWN:
        return unknown(f"{count} of {samples} samples did not know.")
    notice(f"Agreement: {count} of {samples} samples.")
    return Answer(winner, confidence=count / samples)


recipe.main(vote)
