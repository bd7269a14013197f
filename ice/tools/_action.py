"""Answer a question with one call of a tool, as an action of `dispatch` does."""

from collections.abc import Awaitable, Callable

from ice.recipe import recipe
from ice.tools._choosing import write_arguments
from ice.tools._signature import to_text
from ice.tools._tool import AnyTool
from ice.tools._turn import call_apart
from ice.trace import trace


def recipe_for(chosen: AnyTool) -> Callable[[str], Awaitable[str]]:
    async def answer(question: str) -> str:
        if (chosen.parameters or {}).get("required") == ["question"]:
            arguments = {"question": question}
        else:
            arguments = await write_arguments(recipe.agent(), chosen, question)
        result = await call_apart(chosen, arguments)
        return "" if result is None else result if isinstance(result, str) else to_text(result)

    answer.__name__ = f"use_{chosen.name}"
    return trace(answer)
