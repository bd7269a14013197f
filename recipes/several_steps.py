"""Search and compute, step by step, for a question that no one action can answer."""

from ice.recipe import recipe
from ice.recipes import iterative


async def answer(
    question: str = "What is the log10 of the population of the US divided by China's?",
) -> str:
    return await iterative(question, max_steps=4)


recipe.main(answer)
