"""Ways to put a question to a model that has tools."""

from collections.abc import Awaitable, Callable
from typing import Any

from ice.recipe import recipe
from ice.tools._choosing import write_arguments
from ice.tools._context import Source, current_context, sources
from ice.tools._signature import to_text
from ice.tools._tool import tool
from ice.tools._turn import Options, call_apart, converse
from ice.trace import trace


@trace
async def generate(
    prompt: str, *, tools: Source | None = None, returns: Any = None, **options: Any
) -> Any:
    """Answer a prompt, calling tools as needed. In a `Context`, read and extend its history.

    Args:
        tools: What to offer instead of the context's tools. An empty list offers none.
        returns: The type of the answer. By default, text.
        options: `model`, `system`, `max_rounds`, `max_tokens`, `temperature` and `on_text`.
    """
    context = current_context()
    granted = sources(tools) if tools is not None else context.tools if context else []
    return await converse(prompt, granted, {"prompt": prompt}, returns, Options(**options))


def as_recipe(function: Callable[..., Any]) -> Callable[[str], Awaitable[str]]:
    """Return a recipe that answers a question with one call of a tool, as an `Action` needs."""
    chosen = tool(function)

    async def answer(question: str) -> str:
        if (chosen.parameters or {}).get("required") == ["question"]:
            arguments = {"question": question}
        else:
            arguments = await write_arguments(recipe.agent(), chosen, question)
        result = await call_apart(chosen, arguments)
        return "" if result is None else result if isinstance(result, str) else to_text(result)

    answer.__name__ = f"use_{chosen.name}"
    return trace(answer)
