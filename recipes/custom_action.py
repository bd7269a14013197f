"""Give dispatch an action of your own."""

from ice.recipe import recipe
from ice.recipes import ACTIONS, Action, dispatch


async def spell(question: str) -> str:
    return "-".join(question.rstrip("?").split()[-1])


SPELLING = Action(
    "spelling",
    "spell out a word",
    spell,
    examples=["How do you spell rhythm?", "spell cat", "What are the letters of yacht?"],
)


async def answer(question: str = "How do you spell glacier?") -> str:
    return await dispatch(question, actions=[*ACTIONS, SPELLING])


recipe.main(answer)
