"""Answer a question about some text."""

from ice.recipe import recipe
from ice.recipes import direct
from ice.recipes._answer import UNKNOWN
from ice.recipes._form import is_open
from ice.recipes._reasoning import discuss
from ice.recipes._search import read


async def answer(context: str = "", question: str = "What is this about?") -> str:
    if await is_open(question):
        return await discuss(question, context) or UNKNOWN
    return await (read(question, context) if context.strip() else direct(question))


recipe.main(answer)
