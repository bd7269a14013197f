"""Answer by thinking it through."""

import re

from fvalues import F

from ice.recipe import recipe
from ice.recipes._answer import UNKNOWN, checked
from ice.recipes._form import fixed_answers, is_open

CLOSED_EXAMPLES = """Reason briefly from what is given, then answer.

Question: Penguins cannot fly. The island can be reached only by air. Could a penguin get there by itself?
Reasoning: Getting to the island takes flying. Penguins cannot fly, so a penguin could not get there.
Answer: no

Question: Ravi arrived before Mona. Mona arrived before Jo. Who arrived last?
Reasoning: The order of arrival is Ravi, Mona, Jo. So Jo arrived last.
Answer: Jo

Question: The oak is taller than the elm, and the ash is taller than the oak. Which is true?
(A) The elm is the tallest
(B) The ash is the tallest
Reasoning: From tallest to shortest they are ash, oak, elm.
Answer: The ash is the tallest

Question: Copper conducts electricity. The rod is made of copper. Would the rod carry a current?
Reasoning: The rod is copper, and copper conducts electricity. So the rod would carry a current.
Answer: yes"""

OPEN_EXAMPLES = """Give a balanced, informative answer in a few sentences.

Question: should i rent or buy
Answer: That turns on how long you will stay and what you can put down. Buying builds equity, but the fees take years to earn back. Renting leaves you free to move, and spares you the repairs.

Question: Is working from home a good idea?
Answer: It depends on the work and the person. Home saves the commute and suits tasks that need long focus. An office makes it easier to learn from colleagues and to stop at the end of the day, so many people do best with a mix."""


async def think(question: str, temperature: float = 0.0) -> str:
    """Write out the reasoning that leads to an answer."""
    prompt = F(f"{CLOSED_EXAMPLES}\n\nQuestion: {question}\nReasoning:")
    return await recipe.agent().complete(
        prompt=prompt, stop=["\nAnswer:", "\nQuestion:"], max_tokens=200, temperature=temperature
    )


async def conclude(question: str, thoughts: str, choices: list[str]) -> str:
    """Draw the short answer from the reasoning: one of `choices`, if there are any."""
    prompt = F(f"{CLOSED_EXAMPLES}\n\nQuestion: {question}\nReasoning: {thoughts}\nAnswer: ")
    if choices:
        probabilities, _ = await recipe.agent().classify(prompt=prompt, choices=choices)
        return probabilities.best
    return await recipe.agent().complete(prompt=prompt.rstrip(), stop="\n", max_tokens=48)


async def discuss(question: str, background: str = "", temperature: float = 0.0) -> str:
    """Answer an open question in a few sentences."""
    facts = F(f"Background: {background}\n") if background else ""
    prompt = F(f"{OPEN_EXAMPLES}\n\n{facts}Question: {question}\nAnswer:")
    text = await recipe.agent().complete(
        prompt=prompt, stop="\n\n", max_tokens=160, temperature=temperature
    )
    return whole_sentences(text)


def whole_sentences(text: str) -> str:
    """Drop a last sentence that the limit on tokens cut short."""
    match = re.match(r".*[.!?](?=\s|$)", text, re.DOTALL)
    return match[0] if match else text


async def work_out(question: str, temperature: float = 0.0) -> tuple[str, str]:
    """Return the reasoning, where it is apart from the answer, and the answer."""
    if await is_open(question):
        return "", await discuss(question, temperature=temperature)
    thoughts = await think(question, temperature)
    return thoughts, await conclude(question, thoughts, fixed_answers(question))


async def reasoning(question: str) -> str:
    """Answer by reasoning from the question itself."""
    _, answer = await work_out(checked(question))
    return answer or UNKNOWN


recipe.main(reasoning)
