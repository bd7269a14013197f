"""Put a question to a model that has tools.

It is alone here because running a recipe traces every async function of its module.
"""

from typing import Any

from ice.tools._context import Source, sources
from ice.tools._scope import current_scope
from ice.tools._turn import PromptOptions, converse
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
    context = current_scope()
    granted = sources(tools) if tools is not None else context.tools if context else []
    return await converse(prompt, granted, {"prompt": prompt}, returns, PromptOptions(**options))
