"""Split a question, and answer the parts by a recipe of your choice."""

from ice.recipe import recipe
from ice.recipes import amplify, reasoning


async def answer(question: str = "Is it worth learning Latin?", depth: int = 1) -> str:
    return await amplify(question, depth=depth, using=reasoning)


recipe.main(answer)
