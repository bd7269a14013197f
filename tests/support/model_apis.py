"""A loopback stand-in for OpenAI's and Anthropic's APIs, which says "Paris" or calls a tool."""

import json

USAGE = {"prompt_tokens": 7, "completion_tokens": 2, "total_tokens": 9}
COUNTS = {"input_tokens": 7, "output_tokens": 2}
CALL = {"id": "c", "type": "function", "function": {"name": "look", "arguments": "{}"}}


def respond(request):
    body = request.json
    reply = REPLIES[request.path.rpartition("/")[2]](body)
    if not body.get("stream"):
        return 200, reply, {"x-request-id": "req_1"}
    events = (
        (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
        for event in reply
    )
    done = "data: [DONE]\n\n" if "chat" in request.path else ""
    return 200, ("".join(events) + done).encode(), {"Content-Type": "text/event-stream"}


def chat(body):
    head = {"id": "1", "created": 1, "model": body["model"], "object": "chat.completion"}
    text = '{"name": "Paris"}' if body.get("response_format") else "Paris"
    if not body.get("stream"):
        said = {"tool_calls": [CALL]} if body.get("tools") else {"content": text}
        choice = {"index": 0, "message": {"role": "assistant", **said}, "finish_reason": "stop"}
        return head | {"choices": [choice], "usage": USAGE}
    head["object"] += ".chunk"
    deltas = [{"role": "assistant", "content": text[:2]}, {"content": text[2:]}]
    chunks = [head | {"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    chunks[-1]["choices"][0]["finish_reason"] = "stop"
    return chunks + [head | {"choices": [], "usage": USAGE}] * ("stream_options" in body)


def responses(body):
    part = {"type": "output_text", "text": "Paris", "annotations": []}
    item = {"type": "message", "id": "m", "role": "assistant", "content": [part]}
    whole = {"id": "r", "model": body["model"], "output": [item], "usage": COUNTS}
    at = {"output_index": 0, "content_index": 0, "item_id": "m", "sequence_number": 0}
    events = [
        {"type": "response.created", "response": whole | {"output": [], "usage": None}},
        {"type": "response.output_item.added", "item": item | {"content": []}, **at},
        {"type": "response.content_part.added", "part": part | {"text": ""}, **at},
        {"type": "response.output_text.delta", "delta": "Paris", "logprobs": [], **at},
        {"type": "response.completed", "response": whole, **at},
    ]
    return events if body.get("stream") else whole


def embeddings(body):
    data = [{"index": 0, "object": "embedding", "embedding": "AACAPwAAAAA="}]
    return {"model": body["model"], "data": data, "usage": {"prompt_tokens": 7}}


def messages(body):
    head = {"id": "m", "type": "message", "role": "assistant", "model": body["model"]}
    block = {"type": "text", "text": "Paris"}
    opening = head | {"content": [], "usage": COUNTS | {"output_tokens": 1}}
    events = [
        {"type": "message_start", "message": opening},
        {"type": "content_block_start", "index": 0, "content_block": block | {"text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": block | {"type": "text_delta"}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {}, "usage": {"output_tokens": 2}},
        {"type": "message_stop"},
    ]
    return events if body.get("stream") else head | {"content": [block], "usage": COUNTS}


REPLIES = {
    "completions": chat,
    "responses": responses,
    "embeddings": embeddings,
    "messages": messages,
}
