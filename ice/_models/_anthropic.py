"""Anthropic's messages. It gives no log-probabilities, and takes no temperature or seed."""

import contextlib
import functools
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import msgspec

from ice._models._endpoint import Stream
from ice._models._hosted import HostedModel
from ice._models._protocol import Chat, Completion, Message, ToolCall
from ice._models._schemas import closed
from ice._models._text import arguments_sent, text_of, well_formed


class _Block(msgspec.Struct):
    type: str
    text: str = ""
    thinking: str = ""
    id: str = ""
    name: str = ""
    input: Any = None


class _Message(msgspec.Struct):
    content: list[_Block]
    model: str | None = None
    stop_reason: str | None = None
    usage: Any = None


class AnthropicModel(HostedModel):
    async def _turn(self, request: Chat, stop: Sequence[str], logprobs: bool) -> Completion:
        system, messages = _conversation(request.messages, self._unpacked)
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
        stream = functools.partial(_Events, request.on_text) if request.on_text else None
        sent = await self._post("/v1/messages", body, stream, thinking=request.thinking)
        try:
            reply = msgspec.convert(sent, _Message)
        except msgspec.ValidationError as error:
            raise self._malformed(f"well-formed message ({error})") from None
        blocks = reply.content
        text = well_formed("".join(block.text for block in blocks if block.type == "text"))
        if reply.stop_reason == "refusal":
            raise self._declined(text or "it gave no reason.")
        thinking = [block for block in sent["content"] if "thinking" in block["type"]]
        uses = [block for block in blocks if block.type == "tool_use"]
        calls = [
            ToolCall(use.id, use.name, use.input, "" if number else self._state(blocks=thinking))
            for number, use in enumerate(uses)
        ]
        if not (text or calls or reply.stop_reason):
            raise self._malformed("message")
        return Completion(
            text,
            reply.stop_reason in ("max_tokens", "model_context_window_exceeded"),
            await self._usage(reply.model, reply.usage, body, sent["content"]),
            calls,
            "".join(block.thinking for block in blocks) if thinking else None,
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


def _conversation(
    messages: Sequence[Message], state: Callable[[Mapping[str, Any]], dict[str, Any]]
) -> tuple[str, list[dict[str, Any]]]:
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
        calls = message.get("tool_calls") or ()
        thinking = [block for call in calls for block in state(call).get("blocks", ())]
        blocks = [*thinking, *blocks, *map(_tool_use, calls)]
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
    name, given = call["function"]["name"], arguments_sent(call)
    return {"type": "tool_use", "id": call["id"], "name": name, "input": given}


class _Events(Stream):
    def __init__(self, on_text: Callable[[str], object] | None) -> None:
        super().__init__(on_text)
        self._reply: dict[str, Any] = {}
        self._blocks: dict[int, dict[str, Any]] = {}

    def add(self, event: dict[str, Any]) -> None:
        match event:
            case {"type": "message_start", "message": dict(message)}:
                self._reply = message
            case {"type": "content_block_start", "index": int(index), "content_block": dict(start)}:
                self._blocks[index] = start
            case {"type": "content_block_delta", "index": int(index), "delta": dict(delta)}:
                if (block := self._blocks.get(index)) is None:
                    raise msgspec.DecodeError("part of a block came before its start")
                for name in delta.keys() & {"text", "thinking", "signature", "partial_json"}:
                    block[name] = f"{block.get(name) or ''}{msgspec.convert(delta[name], str)}"
                self.answer.add(delta.get("text", ""))
            case {"type": "message_delta", "delta": dict(delta)}:
                usages = [self._reply.get("usage"), event.get("usage")]
                counts = {k: n for u in usages if isinstance(u, dict) for k, n in u.items() if n}
                self._reply |= {**delta, "usage": counts}

    def whole(self) -> dict[str, Any] | None:
        if not self._reply.get("stop_reason"):
            return None
        self.answer.finish()
        for block in self._blocks.values():
            if written := block.pop("partial_json", None):
                block["input"] = written
                with contextlib.suppress(ValueError, RecursionError):
                    block["input"] = json.loads(written)
        return {**self._reply, "content": list(self._blocks.values())}
