"""Check the last step of some reasoning."""

from ice.recipe import recipe
from ice.recipes._verify import check
from ice.recipes.primer.verify.utils import *  # noqa: F403


async def check_step(question: str, steps: list[str]) -> float:
    return (await check(question, steps))[True]


recipe.main(check_step)
