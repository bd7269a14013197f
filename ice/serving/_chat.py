"""A recipe as a model, in the form of OpenAI's chat completions."""

import asyncio
import functools
import os
import re
import time
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field, TypeAdapter
from starlette.types import Receive, Scope, Send
from typing_extensions import TypedDict

from ice._values import Plain, as_text, dumps
from ice.serving._http import Endpoint, failure
from ice.serving._service import Finished, RequestError, Service, validated
from ice.trace import trace

KEEP_ALIVE_SECONDS = 10

_SOURCES = "\n\nSources:\n"


class Part(TypedDict):
    type: Literal["text"]
    text: str


class Message(TypedDict):
    role: str
    content: NotRequired[str | list[Part] | None]


class StreamOptions(TypedDict, total=False):
    include_usage: bool | None


class ChatRequest(TypedDict):
    """Any other field, such as `model` or `temperature`, is accepted and has no effect."""

    messages: Annotated[list[Message], Field(min_length=1)]
    stream: NotRequired[bool | None]
    stream_options: NotRequired[StreamOptions | None]


def chat_endpoints(service: Service) -> list[Endpoint]:
    async def models(scope: Scope, body: bytes) -> Plain:
        model = {"id": service.name, "object": "model", "created": 0, "owned_by": "ice"}
        return {"object": "list", "data": [model]}

    async def complete(scope: Scope, body: ChatRequest) -> Any:
        run = _planned(service, body["messages"])
        if body.get("stream"):
            return functools.partial(_stream, service, run, body.get("stream_options") or {})
        with service.place():
            finished = await run()
        message = {"role": "assistant", "content": content_of(finished)}
        choice = {"message": message, "finish_reason": "stop", "index": 0}
        head = _head(service, "chat.completion", finished["run"])
        return {**head, "choices": [choice], "usage": _usage(finished), **finished}

    summary = "Answer the last message, as OpenAI's chat completions do, whole or streamed."
    return [
        Endpoint("GET", "/v1/models", "List the recipe, as a model.", models, gives=dict),
        Endpoint("POST", "/v1/chat/completions", summary, complete, TypeAdapter(ChatRequest), dict),
    ]


@trace
async def follow_up(
    recipe: Callable[..., Awaitable[Any]],
    parameter: str,
    question: str,
    history: list[dict[str, str]],
    args: dict[str, Any],
) -> Any:
    """Rewrite a question so that it needs no history, and put it to a recipe."""
    from ice.recipes import standalone

    return await recipe(**{parameter: await standalone(question, history)}, **args)


def _planned(service: Service, messages: list[Message]) -> Callable[[], Awaitable[Finished]]:
    """Return the run that answers a chat, not yet started."""
    turns = [{"role": each["role"], "content": _text(each)} for each in messages]
    if "messages" in service.types:
        return functools.partial(service.run, _checked(service, messages=turns))
    *history, last = turns
    if last["role"] != "user":
        raise RequestError(422, "The last message must be the user's.")
    history = [turn for turn in history if turn["role"] in ("user", "assistant")]
    parameter = _question_parameter(service)
    asked = {parameter: last["content"]}
    if "history" in service.types:
        return functools.partial(service.run, _checked(service, **asked, history=history))
    asked = _checked(service, **asked)
    if not any(turn["role"] == "user" for turn in history):
        return functools.partial(service.run, asked)
    args = {"recipe": service.function, "parameter": parameter, "question": last["content"]}
    return functools.partial(
        service.run, {**args, "history": history, "args": service.fixed}, follow_up
    )


def _question_parameter(service: Service) -> str:
    names = [name for name in service.types if name != "history"]
    needed = [name for name in names if name in service.required]
    if len(needed) > 1 or not names:
        raise RequestError(
            422,
            f"A chat gives one text, but {service.name} needs {', '.join(needed) or 'none'}."
            " Use POST /runs.",
        )
    return needed[0] if needed else "question" if "question" in names else names[0]


def _checked(service: Service, /, **args: Plain) -> dict[str, Any]:
    checked: dict[str, Any] = validated(service.arguments, dumps(args))
    return checked


def _text(message: Message) -> str:
    content = message.get("content") or ""
    text = content if isinstance(content, str) else "\n".join(part["text"] for part in content)
    return text.partition(_SOURCES)[0] if message["role"] == "assistant" else text


def content_of(finished: Finished) -> str:
    """Return a result as text, above the list of its sources if it has any."""
    named = (
        dict.fromkeys(str(hit[name]) for name in ("title", "source") if hit.get(name))
        if isinstance(hit, dict)
        else [as_text(hit)]
        for hit in finished["sources"]
    )
    # Front ends render Markdown, and a title is a stranger's text.
    lines = dict.fromkeys(
        re.sub(r"[\\\[\]<]", r"\\\g<0>", " ".join(": ".join(names).split())) for names in named
    )
    listed = "\n".join(f"{number}. {line}" for number, line in enumerate(lines, 1))
    return as_text(finished["result"]) + (_SOURCES + listed if listed else "")


def _head(service: Service, kind: str, id: str) -> dict[str, Plain]:
    created = int(time.time())
    return {"id": f"chatcmpl-{id}", "object": kind, "created": created, "model": service.name}


async def _stream(
    service: Service,
    run: Callable[[], Awaitable[Finished]],
    options: StreamOptions,
    scope: Scope,
    receive: Receive,
    send: Send,
) -> None:
    """A recipe has its result only at the end. Until then, the stream is kept alive."""
    head = _head(service, "chat.completion.chunk", os.urandom(8).hex())

    async def write(text: str, more: bool = True) -> None:
        await send({"type": "http.response.body", "body": text.encode(), "more_body": more})

    def chunk(delta: Plain, reason: str | None = None, **more: Plain) -> str:
        choice = {"index": 0, "delta": delta, "finish_reason": reason}
        return _event({**head, "choices": [choice], **more})

    async def keep_alive() -> None:
        while True:
            await asyncio.sleep(KEEP_ALIVE_SECONDS)
            await write(": working\n\n")

    with service.place():
        headers = [(b"content-type", b"text/event-stream"), (b"cache-control", b"no-cache")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await write(chunk({"role": "assistant", "content": ""}))
        keeper = asyncio.create_task(keep_alive())
        try:
            finished = await run()
        except RequestError as error:
            await write(_event(failure(error)), more=False)
            return
        finally:
            keeper.cancel()
    text = chunk({"content": content_of(finished)}) + chunk({}, "stop", **finished)
    if options.get("include_usage"):
        text += _event({**head, "choices": [], "usage": _usage(finished)})
    await write(f"{text}data: [DONE]\n\n", more=False)


def _usage(finished: Finished) -> Plain:
    given, written = finished["input_tokens"], finished["output_tokens"]
    return {"prompt_tokens": given, "completion_tokens": written, "total_tokens": given + written}


def _event(data: Plain) -> str:
    return f"data: {dumps(data)}\n\n"
