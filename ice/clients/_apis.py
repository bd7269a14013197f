"""The model APIs that a traced client records: how to read a reply, and how to write one."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

Json: TypeAlias = dict[str, Any]


class Api:
    """One API. It stands as the function of its recorded calls, and gives them their name."""

    def __init__(
        self,
        name: str,
        read: Callable[[Json], Iterable[str | None]],
        write: Callable[[str, str, bool], Json | list[Json]] | None = None,
    ) -> None:
        self.__name__ = name
        self._read = read
        self._write = write

    def __call__(self, text: str, model: str, stream: bool) -> Json | list[Json] | None:
        """Return a reply, or a stream's events, that says `text`; or None if it has no text."""
        return self._write(text, model, stream) if self._write else None

    def text(self, reply: Any) -> str:
        """Return what a reply, or a stream's events, say."""
        return "".join(piece or "" for part in _parts(reply) for piece in self._read(part))


def usage_of(reply: Any) -> tuple[str | None, Json]:
    """Return the model that answered, and its report of what it used."""
    model = None
    usage: Json = {}
    for part in _parts(reply):
        whole = part.get("response") or part.get("message") or part
        model = whole.get("model") or model
        usage |= {name: count for name, count in (whole.get("usage") or {}).items() if count}
    return model, usage


def _parts(reply: Any) -> list[Json]:
    parts = reply if isinstance(reply, list) else [reply]
    return [part for part in parts if isinstance(part, dict)]


def _read_chat(part: Json) -> Iterable[str | None]:
    for choice in part.get("choices") or ():
        if not choice.get("index"):
            said = choice.get("message") or choice.get("delta") or {}
            text = said.get("content") or choice.get("text")
            yield text if isinstance(text, str) else None


def _write_chat(text: str, model: str, stream: bool) -> Json | list[Json]:
    message = {"role": "assistant", "content": text}
    choice = {"index": 0, "delta" if stream else "message": message, "finish_reason": "stop"}
    reply = {"id": "fork", "created": 0, "model": model, "choices": [choice]}
    if stream:
        return [reply | {"object": "chat.completion.chunk"}]
    usage = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}
    return reply | {"object": "chat.completion", "usage": usage}


def _read_response(part: Json) -> Iterable[str | None]:
    if part.get("type") == "response.output_text.delta":
        yield part.get("delta")
    for item in part.get("output") or ():
        if item.get("type") == "message":
            yield from (content.get("text") for content in item.get("content") or ())


def _write_response(text: str, model: str, stream: bool) -> Json | list[Json]:
    part = {"type": "output_text", "text": text, "annotations": []}
    item = {"type": "message", "id": "fork", "role": "assistant", "status": "completed"}
    usage = {"input_tokens": 0, "output_tokens": 0, "total_tokens": 0}
    head = {"id": "fork", "object": "response", "created_at": 0, "model": model, "usage": usage}
    reply = head | {"status": "completed", "output": [item | {"content": [part]}]}
    if not stream:
        return reply
    events: dict[str, Json] = {
        "created": {"response": head | {"status": "in_progress", "output": []}},
        "output_item.added": {"item": item | {"content": []}},
        "content_part.added": {"part": part | {"text": ""}},
        "output_text.delta": {"delta": text, "logprobs": []},
        "output_text.done": {"text": text, "logprobs": []},
        "content_part.done": {"part": part},
        "output_item.done": {"item": item | {"content": [part]}},
        "completed": {"response": reply},
    }
    place = {"item_id": "fork", "output_index": 0, "content_index": 0}
    return [
        {"type": f"response.{kind}", "sequence_number": number, **place, **event}
        for number, (kind, event) in enumerate(events.items())
    ]


def _read_message(part: Json) -> Iterable[str | None]:
    return (block.get("text") for block in part.get("content") or [part.get("delta") or {}])


def _write_message(text: str, model: str, stream: bool) -> Json | list[Json]:
    usage = {"input_tokens": 0, "output_tokens": 0}
    head = {"id": "fork", "type": "message", "role": "assistant", "model": model, "usage": usage}
    if not stream:
        return head | {"content": [{"type": "text", "text": text}], "stop_reason": "end_turn"}
    return [
        {"type": "message_start", "message": head | {"content": []}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


CHAT = Api("chat.completions", _read_chat, _write_chat)
APIS = {
    "/chat/completions": CHAT,
    "/completions": Api("completions", _read_chat),
    "/responses": Api("responses", _read_response, _write_response),
    "/embeddings": Api("embeddings", lambda part: ()),
    "/v1/messages": Api("messages", _read_message, _write_message),
}
"""By the path that the SDK posts to."""
