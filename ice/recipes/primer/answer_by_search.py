"""ICE's name for `search`."""

from ice.recipe import recipe
from ice.recipes import search


async def answer_by_search(question: str) -> str:
    return await search(question)


recipe.main(answer_by_search)
