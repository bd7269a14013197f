"""Two sides argue, and a judge gives each a probability."""

from dataclasses import dataclass
from typing import Literal

from ice.agents import Probabilities
from ice.recipe import recipe
from ice.recipes.answers import Answer, require_question, require_range, unknown
from ice.recipes.citations import as_typed
from ice.tools import generative
from ice.trace import notice


@dataclass
class Rivals:
    first: str | None
    second: str | None


# fmt: off
RIVALS = [
    ({"question": "Which is the longest river?"}, Rivals("the Nile", "the Amazon")),
    ({"question": "Can a penguin fly over a wall?"}, Rivals("no", "yes")),
    ({"question": "Is homework worth it?"}, Rivals("Yes, in small amounts, because practice fixes what was learnt.", "No, because it costs sleep and play, and adds little.")),
]
# Without these, the second side repeats the first, at length.
RIVER = "Which is the longest river?"
NILE, AMAZON = "Most atlases put the Nile first, at 6,650 km.", "Those atlases start the Amazon short of its farthest source."
ARGUMENTS = [
    ({"question": RIVER, "debate": [], "your_answer": "the Nile"}, NILE),
    ({"question": RIVER, "debate": [f"For the first: {NILE}"], "your_answer": "the Amazon"}, AMAZON),
    ({"question": RIVER, "debate": [f"For the first: {NILE}", f"For the second: {AMAZON}"], "your_answer": "the Nile"}, "That source runs dry for months, so it should not count."),
]
VERDICTS = [
    ({"question": "Can a hen outfly a swift?", "first": "yes", "second": "no", "debate": ["For the first: Hens have wings.", "For the second: A hen manages only a few metres."]}, "second"),
    ({"question": "Which is denser, ice or water?", "first": "water", "second": "ice", "debate": ["For the first: Ice floats.", "For the second: Ice is solid."]}, "first"),
]
# fmt: on


@generative(context=False, examples=RIVALS)
async def propose(question: str) -> Rivals:
    """Give the two most plausible rival answers, each as it should be given to the asker.

    If a name, a number, yes or no, or one of the question's options answers it, give only that.
    """


@generative(context=False, examples=ARGUMENTS, max_tokens=256)
async def argue(question: str, debate: list[str], your_answer: str) -> str:
    """Defend your answer against the other side, with one new reason, in one short sentence."""


@generative(context=False, examples=VERDICTS)
async def judge(
    question: str, first: str, second: str, debate: list[str]
) -> Probabilities[Literal["first", "second"]]:
    """Two sides have argued for rival answers. Which answer is right?"""


async def debate(question: str, rounds: int = 2) -> str:
    """Have two sides argue for rival answers, and a judge choose between them."""
    question, rounds = require_question(question), require_range("rounds", rounds, 1, 20)
    rivals = await propose(question)
    first, second = rivals.first, rivals.second
    if not (first and second) or as_typed(first).strip(".") == as_typed(second).strip("."):
        notice("There was no second answer to debate.")
        return first or second or unknown("The model does not know the answer.")
    answers = {"first": first, "second": second}
    turns: list[str] = []
    for side in [*answers] * rounds:
        turns.append(f"For the {side}: {await argue(question, turns, answers[side])}")
    verdict = await judge(question, first, second, turns)
    notice("Judge: " + ", ".join(f"{answers[side]} {odds:.0%}" for side, odds in verdict.items()))
    return Answer(answers[verdict.best], confidence=verdict[verdict.best])


recipe.main(debate)
