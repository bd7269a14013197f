"""Answer, check the answer, and try again if it fails the check."""

from collections.abc import Sequence

from fvalues import F

from ice._text import split_sentences, without_list_mark
from ice.recipe import recipe
from ice.recipes._answer import UNKNOWN, Answer, checked, within
from ice.recipes._reasoning import work_out
from ice.trace import notice
from ice.utils import map_async

EXAMPLES = """Say whether the last line of each attempt is correct.

Question: Ravi arrived before Mona. Mona arrived before Jo. Who arrived last?
1. The answer is Ravi.
Is the last line correct? No

Question: A shelf holds 4 rows of 6 jars. Two jars break. How many are left?
1. There are 4 * 6 = 24 jars.
Is the last line correct? Yes

Question: Which planet is closest to the Sun?
1. The answer is Mercury.
Is the last line correct? Yes

Question: Penguins cannot fly. The island can be reached only by air. Could a penguin get there?
1. Getting to the island takes flying.
2. So a penguin could get there.
Is the last line correct? No"""


def render_steps(steps: Sequence[str]) -> str:
    """Number the steps, one to a line."""
    return F("\n").join(F(f"{number}. {step}") for number, step in enumerate(steps, 1))


def split_steps(thoughts: str) -> list[str]:
    """Take each sentence as a step, without any number or bullet of its own."""
    lines = map(without_list_mark, thoughts.splitlines())
    return [sentence for line in lines for sentence in split_sentences(line)]


async def check_step(question: str, steps: list[str]) -> float:
    """Return the probability that the last step is right."""
    attempt = render_steps(steps)
    prompt = F(f"{EXAMPLES}\n\nQuestion: {question}\n{attempt}\nIs the last line correct?")
    probabilities, _ = await recipe.agent().classify(prompt=prompt, choices=(" Yes", " No"))
    return probabilities[" Yes"]


async def check_steps(question: str, steps: list[str]) -> float:
    """Check each step given those before it. A chain is as likely as its weakest link."""
    ends = range(1, len(steps) + 1)
    return min(await map_async(ends, lambda end: check_step(question, steps[:end])))


async def verify(
    question: str, each_step: bool = False, attempts: int = 3, threshold: float = 0.5
) -> str:
    """Give the first answer that passes a check, of itself or of each step that led to it."""
    question = checked(question)
    threshold = within("threshold", threshold, 0, 1)
    for attempt in range(within("attempts", attempts, 1, 100)):
        thoughts, answer = await work_out(question, temperature=0.7 if attempt else 0.0)
        if not answer:
            continue
        steps = split_steps(thoughts) if each_step else []
        conclusion = F(f"The answer is {answer.removesuffix('.')}.")
        confidence = await check_steps(question, [*steps, conclusion])
        notice(f"Checked {answer!r}: {confidence:.0%} likely to be right.")
        if confidence >= threshold:
            return Answer(answer, confidence=confidence)
    notice(f"Unsure: no answer reached {threshold:.0%}.")
    return UNKNOWN


recipe.main(verify)
