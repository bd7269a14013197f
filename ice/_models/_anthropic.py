"""Anthropic's messages. It gives no log-probabilities, and takes no temperature or seed."""

import contextlib
import functools
import json
from collections.abc import Mapping, Sequence
from typing import Any

from ice._models._hosted import HostedModel, RawReply
from ice._models._protocol import Chat, Message, ToolCall
from ice._models._schemas import closed
from ice._models._text import AnswerStream, text_of


class AnthropicModel(HostedModel):
    async def _turn(self, request: Chat, stop: Sequence[str], logprobs: bool) -> RawReply:
        system, messages = _conversation(request.messages)
        body: dict[str, Any] = {"messages": messages, "max_tokens": request.max_tokens}
        if system:
            body["system"] = system
        if stop:
            body["stop_sequences"] = stop
        if request.tools:
            body["tools"] = list(map(_tool, request.tools))
        if request.schema and (schema := await self._schema(request.schema)):
            body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
        if request.on_text:
            body["stream"] = True
        stream = functools.partial(_Events, request) if request.on_text else None
        reply = await self._post("/v1/messages", body, stream)
        try:
            blocks = reply["content"]
            text = "".join(block["text"] for block in blocks if block["type"] == "text")
            calls = [
                ToolCall(block["id"], block["name"], block["input"])
                for block in blocks
                if block["type"] == "tool_use"
            ]
        except (KeyError, TypeError):
            raise self._malformed("message") from None
        if reply.get("stop_reason") == "refusal":
            raise self._declined(text or "it gave no reason.")
        cut = reply.get("stop_reason") in ("max_tokens", "model_context_window_exceeded")
        usage = await self._usage(reply.get("model"), _tokens(reply.get("usage")))
        return RawReply(
            text, cut, usage, calls, thought=any("thinking" in b["type"] for b in blocks)
        )

    async def _schema(self, schema: Mapping[str, Any]) -> Any:
        """Return as much of a schema as the server can enforce, if any."""
        sdk = await self._endpoint.sdk()
        with contextlib.suppress(ValueError, TypeError, AssertionError):
            # It would close an object with free keys, and so leave it always empty.
            if '"additionalProperties": {' not in (text := json.dumps(schema)) and (
                '"additionalProperties": true' not in text
            ):
                return sdk.transform_schema(closed(schema))
        return None


def _conversation(messages: Sequence[Message]) -> tuple[str, list[dict[str, Any]]]:
    """Split off the opening system turns, and make the rest alternate, ending with the user."""
    system: list[str] = []
    turns: list[dict[str, Any]] = []
    for message in messages:
        role, text = message["role"], text_of(message)
        if role in ("system", "developer") and not turns:
            system.append(text)
            continue
        blocks: list[dict[str, Any]] = [{"type": "text", "text": text}] if text.strip() else []
        if role == "tool" and "tool_call_id" in message:
            blocks = [
                {"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": text}
            ]
        blocks += map(_tool_use, message.get("tool_calls") or ())
        role = "assistant" if role == "assistant" else "user"
        if turns and turns[-1]["role"] == role:
            turns[-1]["content"] += blocks
        elif blocks:
            turns.append({"role": role, "content": blocks})
    if not turns or turns[-1]["role"] == "assistant":  # That would be a prefill, which is refused.
        turns.append({"role": "user", "content": [{"type": "text", "text": "Go on."}]})
    return "\n\n".join(system), turns


def _tool(tool: Mapping[str, Any]) -> dict[str, Any]:
    schema = tool.get("parameters") or {"type": "object", "properties": {}}
    return {
        "name": tool["name"],
        "description": tool.get("description") or "",
        "input_schema": schema,
    }


def _tool_use(call: Mapping[str, Any]) -> dict[str, Any]:
    arguments = call["function"].get("arguments")
    with contextlib.suppress(ValueError, TypeError):
        arguments = json.loads(arguments)
    given = arguments if isinstance(arguments, dict) else {}
    return {"type": "tool_use", "id": call["id"], "name": call["function"]["name"], "input": given}


def _tokens(usage: Mapping[str, Any] | None) -> dict[str, int] | None:
    if not usage:
        return None
    read = usage.get("cache_read_input_tokens") or 0
    written = usage.get("cache_creation_input_tokens") or 0
    return {
        "input_tokens": (usage.get("input_tokens") or 0) + read + written,
        "output_tokens": usage.get("output_tokens") or 0,
        "cache_read_tokens": read,
        "cache_write_tokens": written,
    }


class _Events:
    def __init__(self, request: Chat) -> None:
        self._answer = AnswerStream(request.on_text)
        self._reply: dict[str, Any] = {}
        self._blocks: dict[int, dict[str, Any]] = {}

    @property
    def shown(self) -> bool:
        return self._answer.sent > 0

    def add(self, event: dict[str, Any]) -> None:
        match event:
            case {"type": "message_start", "message": message}:
                self._reply = message
            case {"type": "content_block_start", "index": index, "content_block": block}:
                self._blocks[index] = block
            case {"delta": {"type": "text_delta", "text": text}, "index": index}:
                self._blocks[index]["text"] += text
                self._answer.add(text)
            case {"delta": {"type": "input_json_delta", "partial_json": part}, "index": index}:
                self._blocks[index]["json"] = self._blocks[index].get("json", "") + part
            case {"type": "message_delta", "delta": delta}:
                counts = {name: n for name, n in (event.get("usage") or {}).items() if n}
                self._reply |= {**delta, "usage": (self._reply.get("usage") or {}) | counts}

    def whole(self) -> dict[str, Any] | None:
        if not self._reply.get("stop_reason"):
            return None
        self._answer.finish()
        for block in self._blocks.values():
            if block.get("json"):
                block["input"] = block["json"]
                with contextlib.suppress(ValueError):
                    block["input"] = json.loads(block["json"])
        return {**self._reply, "content": list(self._blocks.values())}
