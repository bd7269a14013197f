"""ICE's name for `reasoning`."""

from ice.recipe import recipe
from ice.recipes import reasoning


async def answer_by_reasoning(question: str) -> str:
    return await reasoning(question)


recipe.main(answer_by_reasoning)
