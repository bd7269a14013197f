"""The tools that have been granted, and what has been said so far."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, TypeAlias, TypeVar, cast

from ice.errors import UsageError
from ice.tools._index import Index
from ice.tools._scope import Scope, current_scope
from ice.tools._tool import AnyTool, Tool, tool

Source: TypeAlias = Callable[..., Any] | Iterable[Any] | Awaitable[Any]
"""A tool, an index, a list or an awaitable of those, or a function of the arguments."""

S = TypeVar("S", bound=Source)


class Context(Scope):
    """Within `with Context():`, prompts share a history and get the tools that were granted.

    It holds for this task and those that it starts, and inherits nothing from a context around it.
    """

    def __init__(self, tools: Source = ()) -> None:
        super().__init__()
        self.tools = sources(tools)

    def __repr__(self) -> str:
        return f"<Context of {len(self.tools)} tools and {len(self.history)} messages>"


def current_context() -> Context | None:
    return cast(Context | None, current_scope())


def use_tool(function: S, /) -> S:
    """Let the model call this tool, or plain function, in the current context. Return it."""
    use_tools([function])
    return function


def use_tools(source: S, /) -> S:
    """Grant a list of tools, an index, an awaitable or a function that gives tools. Return it."""
    if (context := current_scope()) is None:
        raise UsageError(
            "There is no context to grant a tool in. Do it inside `with Context():`, or pass"
            " tools=[...] to the prompt."
        )
    context.tools += sources(source)
    return source


def sources(source: Source) -> list[Source]:
    """Flatten a source now, so that a function with no schema is refused where it is granted."""
    if isinstance(source, Awaitable):
        return [asyncio.ensure_future(source)]  # A coroutine could be awaited only once.
    if callable(source):
        return [source]
    if isinstance(source, (str, bytes, dict)) or not isinstance(source, Iterable):
        raise UsageError(f"{source!r} is not a tool. Give a function, or a list of them.")
    return [found for item in source for found in sources(_as_tool(item))]


def _as_tool(item: Any) -> AnyTool | Any:
    """In a list, a plain function is a tool, not a source of them."""
    return tool(item) if callable(item) and not isinstance(item, (Tool, Index)) else item
