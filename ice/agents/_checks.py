"""Refuse a wrong request before anything is spent on it."""

from collections.abc import Mapping, Sequence
from typing import Any

from ice._text import shorten
from ice.errors import UsageError

_ROLES = ("system", "developer", "user", "assistant", "tool", "function")


def check_text(text: str, name: str = "prompt", *, empty: bool = False) -> None:
    if not isinstance(text, str) or not (empty or text.strip()):
        raise UsageError(f"The {name} must be some text, but it is {shorten(repr(text), 100)}.")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise UsageError(
            f"The {name} holds a broken character at {error.start}. Give its text as UTF-8."
        ) from None


def check_sampling(max_tokens: int, temperature: float) -> None:
    if max_tokens < 1 or not 0 <= temperature < float("inf"):
        raise UsageError("max_tokens must be at least 1, and temperature at least 0.")


def check_messages(messages: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    if isinstance(messages, (str, Mapping)) or not messages:
        raise UsageError('chat needs a list of messages, such as [{"role": "user", "content": …}].')
    for number, message in enumerate(messages, 1):
        if not isinstance(message, Mapping) or message.get("role") not in _ROLES:
            raise UsageError(f"Message {number} needs a role: system, user, assistant or tool.")
        content = message.get("content")
        if not isinstance(content, list) and not (content is None and message.get("tool_calls")):
            check_text(content, f"content of message {number}", empty=True)  # type: ignore[arg-type]
    return list(map(dict, messages))


def check_tools(tools: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    if not all(isinstance(tool, Mapping) and tool.get("name") for tool in tools):
        raise UsageError("Each tool must be a dict with a name, a description and parameters.")
    return list(map(dict, tools))
