"""The baseline: one plain chat call."""

from ice.recipe import recipe
from ice.recipes.answers import require_question, unknown
from ice.tools import generative


@generative(context=False, max_tokens=1024)
async def answer(question: str) -> str | None:
    """Answer the question, in its language.

    If a name, a number, a short phrase, yes or no, or one of the question's options answers it,
    give only that. If you cannot know the answer, give none.
    """


async def direct(question: str) -> str:
    """Answer with one model call."""
    return await answer(require_question(question)) or unknown("The model does not know.")


recipe.main(direct)
