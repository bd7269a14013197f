"""Check each step of the reasoning, and fall back on a vote when no attempt passes."""

from ice.recipe import recipe
from ice.recipes import UNKNOWN, verify, vote


async def answer(
    question: str = "Ida is older than Bo. Bo is older than Cy. Who is oldest?",
) -> str:
    checked = await verify(question, each_step=True, attempts=2)
    return await vote(question) if checked == UNKNOWN else checked


recipe.main(answer)
