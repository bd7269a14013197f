"""Ollama's own routes. Its copies of OpenAI's cut a long prompt, and do not say so."""

from collections.abc import Mapping
from typing import Any

from ice._models._protocol import Message
from ice._models._text import arguments_sent, text_of

WINDOWS = (8192, 16384, 32768)
"""What is asked for in turn when a prompt does not fit. Each takes more of the server's memory."""

_OPTIONS = {
    "max_tokens": "num_predict",
    "seed": "seed",
    "temperature": "temperature",
    "stop": "stop",
}
_THINK = {"none": False, "medium": True}


def to_ollama(body: Mapping[str, Any], window: int) -> dict[str, Any]:
    """Translate a request in OpenAI's form."""
    # Its own defaults would bend the probabilities that a temperature stands for.
    options = {"temperature": 1, "top_p": 1, **({"num_ctx": window} if window else {})}
    request = {
        **{
            name: body[name]
            for name in ("model", "tools", "logprobs", "top_logprobs")
            if name in body
        },
        "options": options | {new: body[old] for old, new in _OPTIONS.items() if old in body},
        "stream": body.get("stream", False),
        "truncate": False,
        "shift": False,
    }
    if "prompt" in body:
        return request | {"prompt": body["prompt"], "raw": True, "think": False}
    calls = [call for message in body["messages"] for call in message.get("tool_calls") or ()]
    names = {call.get("id"): call["function"]["name"] for call in calls}
    request["messages"] = [_message(message, names) for message in body["messages"]]
    if effort := body.get("reasoning_effort"):
        request["think"] = _THINK.get(effort, effort)
    if "response_format" in body:
        request["format"] = body["response_format"]["json_schema"]["schema"]
    return request


def from_ollama(reply: Mapping[str, Any]) -> dict[str, Any]:
    """Translate a reply, or one line of a stream, into OpenAI's form."""
    message = reply.get("message")
    if isinstance(message, dict):
        message = {**message, "reasoning_content": message.get("thinking")}
    choice = {
        "message": message,
        "text": reply.get("response"),
        "logprobs": {"content": reply.get("logprobs")},
        "finish_reason": reply.get("done_reason"),
    }
    usage = {
        "prompt_tokens": reply.get("prompt_eval_count"),
        "completion_tokens": reply.get("eval_count"),
    }
    return {"model": reply.get("model"), "choices": [choice], "usage": usage}


def _message(message: Message, names: Mapping[str, str]) -> dict[str, Any]:
    content = message.get("content")
    parts = content if isinstance(content, list) else ()
    turn = {
        "role": message["role"],
        "content": text_of(message),
        "images": [
            p["image_url"]["url"].partition("base64,")[2] for p in parts if "image_url" in p
        ],
        "thinking": message.get("reasoning_content"),
        "tool_calls": list(map(_call, message.get("tool_calls") or ())),
        "tool_call_id": message.get("tool_call_id"),
        "tool_name": names.get(message.get("tool_call_id", "")),
    }
    return {name: value for name, value in turn.items() if value or name == "content"}


def _call(call: Mapping[str, Any]) -> dict[str, Any]:
    function = {"name": call["function"]["name"], "arguments": arguments_sent(call)}
    return {"id": call.get("id"), "function": function}
