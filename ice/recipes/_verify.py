"""Answer, check the answer, and try again if it fails the check."""

from ice.agents import Probabilities
from ice.recipe import recipe
from ice.recipes.answers import Answer, require_question, require_range, unknown
from ice.recipes.thinking import think
from ice.tools import generative
from ice.trace import notice
from ice.utils import map_async, split_sentences

# fmt: off
EXAMPLES = [
    ({"question": "Ravi arrived before Mona, and Mona before Jo. Who arrived last?", "steps": ["Answer: Ravi"]}, False),
    ({"question": "A shelf holds 4 rows of 6 jars. Two break. How many are left?", "steps": ["There are 4 * 6 = 24 jars."]}, True),
    ({"question": "Which planet is closest to the Sun?", "steps": ["Answer: Mercury"]}, True),
    ({"question": "Penguins cannot fly. Could one reach a treetop?", "steps": ["That takes flying.", "So a penguin could."]}, False),
]
# fmt: on


@generative(context=False, extra_examples=EXAMPLES)
async def check(question: str, steps: list[str]) -> Probabilities[bool]:
    """Someone is answering the question. Is the last of their steps correct?"""


async def check_steps(question: str, steps: list[str]) -> float:
    """Check each step given those before it. A chain is as likely as its weakest link."""
    checks = await map_async(range(len(steps)), lambda last: check(question, steps[: last + 1]))
    return min(odds[True] for odds in checks)


async def verify(
    question: str, each_step: bool = False, attempts: int = 3, threshold: float = 0.5
) -> str:
    """Give the first answer that passes a check, of itself or of each step that led to it."""
    question, threshold = require_question(question), require_range("threshold", threshold, 0, 1)
    for attempt in range(require_range("attempts", attempts, 1, 100)):
        reasoned = await think.using(temperature=0.7 if attempt else 0.0)(question)
        if not reasoned.answer:
            continue
        lines = reasoned.reasoning.splitlines() if each_step else []
        steps = [step for line in lines for step in split_sentences(line) if len(step) > 3]
        confidence = await check_steps(question, [*steps, f"Answer: {reasoned.answer}"])
        notice(f"Checked {reasoned.answer!r}: {confidence:.0%} likely to be right.")
        if confidence >= threshold:
            return Answer(reasoned.answer, confidence=confidence)
    return unknown(f"Unsure: no answer reached {threshold:.0%}.")


recipe.main(verify)
