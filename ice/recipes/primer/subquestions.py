"""Break a question into smaller ones."""

from ice.recipe import recipe
from ice.recipes._amplify import split, waits_for


async def ask_subquestions(question: str) -> list[str]:
    # The samples answer them all at once, so one that needs another's answer is of no use.
    parts = [part.strip() for part in await split(question) if part.strip()][:5]
    return [part for part in parts if waits_for(part) <= waits_for(question)]


recipe.main(ask_subquestions)
