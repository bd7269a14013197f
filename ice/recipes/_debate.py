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
EXAMPLES = [
    ({"question": "Which is the longest river?"}, Rivals("the Nile", "the Amazon")),
    ({"question": "Can a penguin fly over a wall?"}, Rivals("no", "yes")),
    ({"question": "Is homework worth it?"}, Rivals("Yes, in small amounts, because practice fixes what was learnt.", "No, because it costs sleep and play, and adds little.")),
]
# fmt: on


@generative(context=False, examples=EXAMPLES)
async def propose(question: str) -> Rivals:
    """Give the two most plausible rival answers, each as it should be given to the asker."""


@generative(context=False, max_tokens=256)
async def argue(question: str, debate: list[str], your_answer: str) -> str:
    """Defend your answer in this debate with one new reason, in a sentence or two."""


@generative(context=False)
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
