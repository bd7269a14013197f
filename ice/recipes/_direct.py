"""The baseline: one plain chat call."""

from ice.recipe import recipe
from ice.recipes.answers import UNKNOWN, require_question, unknown
from ice.tools import generative


@generative(context=False, max_tokens=1024)
async def answer(question: str) -> str:
    """Answer the question, in its language.

    If a name, a number, a short phrase, yes or no, or one of the question's options answers it,
    give only that. Only if nobody in your place could know the answer, say: I don't know
    """


async def direct(question: str) -> str:
    """Answer with one model call."""
    text = await answer(require_question(question))
    return unknown("The model does not know.") if text.rstrip(".") in ("", UNKNOWN) else text


recipe.main(direct)
