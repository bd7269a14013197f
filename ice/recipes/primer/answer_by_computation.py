"""ICE's name for `computation`."""

from ice.recipe import recipe
from ice.recipes import computation


async def answer_by_computation(question: str) -> str:
    return await computation(question)


recipe.main(answer_by_computation)
