"""Replies as servers really send them: in odd pieces, dressed in prose, or broken."""

import asyncio
import dataclasses
import json

import pytest
from hypothesis import given, strategies as st

from ice.agents import Shape
from ice.errors import BudgetError, ModelError
from ice.recipe import recipe
from tests.support.providers import Anthropic, NamedVllm, OpenAI, events

HI = [{"role": "user", "content": "Hi"}]
TOOLS = [{"name": "tide", "description": "The tide.", "parameters": {"type": "object"}}]


@pytest.fixture
def sends(server, monkeypatch):
    monkeypatch.setenv("ICE_RETRIES", "0")

    def set_reply(reply, provider=OpenAI):
        provider().attach(server, monkeypatch)
        server.respond = lambda request: reply

    return set_reply


def whole(content, ending="stop", **more):
    return 200, {"choices": [{"message": {"content": content}, "finish_reason": ending}], **more}


def streamed(*deltas, ending="stop"):
    chunks = [{"choices": [{"delta": delta}]} for delta in deltas]
    return events(*chunks, {"choices": [{"delta": {}, "finish_reason": ending}]}, "[DONE]")


async def chat(**options):
    return await recipe.agent().chat(messages=HI, **options)


@pytest.mark.parametrize(
    ("reply", "provider"),
    [
        *((whole("12", ending), OpenAI) for ending in ("abort", "error", "content_filter")),
        (whole(None, None), OpenAI),
        (whole(None, "tool_calls"), OpenAI),
        (whole(12), OpenAI),
        (streamed({"content": "12"}, ending="abort"), OpenAI),
        (streamed({"content": 12}), OpenAI),
        (streamed({"tool_calls": [{"function": {"arguments": "{}"}}]}), OpenAI),
        (events({"choices": [{"delta": {"content": "12"}}]}, '{"choi'), OpenAI),
        ((200, {"content": [{"type": "text", "text": 12}]}), Anthropic),
        ((200, {"content": [], "stop_reason": "schema_enforcement_failed"}), Anthropic),
        (events({"type": "content_block_delta", "index": 3, "delta": {"text": "12"}}), Anthropic),
    ],
)
async def test_a_broken_reply_is_an_error_and_is_not_cached(sends, server, reply, provider):
    sends(reply, provider)
    with pytest.raises(ModelError):
        await chat(on_text=len)
    server.respond = provider()
    assert "Hello" in (await chat(on_text=len)).text


@pytest.mark.parametrize("on_text", [None, len])
async def test_a_reply_that_drips_meets_the_time_limit(monkeypatch, on_text):
    async def drip(reader, writer):
        try:
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n")
            while not writer.is_closing():
                writer.write(b": PROCESSING\n\n")
                await asyncio.sleep(0.05)
        finally:
            writer.close()

    async with await asyncio.start_server(drip, "127.0.0.1", 0) as dripping:
        url = f"http://127.0.0.1:{dripping.sockets[0].getsockname()[1]}"
        variables = {"MODEL": "openrouter:m", "TIMEOUT": "1", "RETRIES": "0"}
        for name, value in variables.items():
            monkeypatch.setenv(f"ICE_{name}", value)
        monkeypatch.setenv("OPENROUTER_BASE_URL", url)
        with pytest.raises(ModelError, match="ICE_TIMEOUT"):
            await chat(on_text=on_text)


@pytest.mark.parametrize("usage", [None, [1], {"prompt_tokens": "12"}, {"prompt_tokens": 10**30}])
async def test_tokens_that_are_not_reported_are_estimated_for_the_budget(sends, server, usage):
    sends(whole("word " * 100, usage=usage))

    async def many():
        for number in range(5):
            await recipe.agent().complete(prompt=f"Say {number}")

    with recipe.settings(budget_tokens=100), pytest.raises(BudgetError):
        await recipe.run(many)
    assert sum(request.method == "POST" for request in server.requests) == 1


async def test_streamed_parts_of_thinking_are_kept_out_of_the_answer(sends, store):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Red or blue?"}]}
    sends(streamed({"content": [thinking]}, {"content": [{"text": "Blue"}]}, {"content": "."}))
    shown = []
    run = await recipe.run(chat, on_text=shown.append)
    assert run.result.text == "".join(shown) == "Blue."
    assert store.call(run.id, 2).fields["thoughts"] == "Red or blue?"


def part(arguments, name="tide", **more):
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}, **more}]}


@pytest.mark.parametrize(
    "deltas",
    [
        [part('{"n": 1}', id="a", index=0), part('{"n": 2}', id="b", index=0)],
        [part('{"n": 1}', id="a"), part('{"n": 2}', id="b")],
        [part('{"n": 1}'), part('{"n": 2}')],
        [part({"n": 1}, id="a", index=0), part({"n": 2}, id="a", index=1)],
        [part('{"n"', id="a", index=0), part(": 1}", id="a", index=0), part('{"n": 2}', index=1)],
        [
            *(part("", id=str(n), index=n) for n in (0, 1)),
            *(part(f'{{"n": {n + 1}}}', None, index=n) for n in (1, 0)),
        ],
    ],
)
async def test_two_streamed_tool_calls_are_two(sends, deltas):
    sends(streamed(*deltas, ending="tool_calls"))
    first, second = calls = (await chat(tools=TOOLS, on_text=len)).tool_calls
    assert [(call.name, call.arguments) for call in calls] == [("tide", {"n": n}) for n in (1, 2)]
    assert first.id != second.id


@pytest.mark.parametrize(
    "form",
    [
        "{}",
        "Here:\n```json\n{}\n```",
        "```JSON\n{}\n```\nSee [1].",
        "Sure {{friend}}: {} Enjoy!",
        "All in [0, 1):\n```json\n{}\n```",
    ],
)
@pytest.mark.parametrize("wrapped", [True, False])
async def test_a_typed_value_is_found_in_prose_and_fences(sends, form, wrapped):
    value = ["Rhine", "```sh\nmake [all\n```"]
    sends(whole(form.format(json.dumps({"value": value} if wrapped else value))))
    assert (await chat(returns=list[str])).value == value


@pytest.mark.parametrize(
    "text", ['{"a": [1], "b": [2', '{"a": [1],}', "As in [1], it is [2, 3]", "Not [1], but [2,"]
)
def test_no_value_is_taken_from_a_broken_or_ambiguous_reply(text):
    with pytest.raises(ValueError, match=r"not JSON|several"):
        Shape(list[int]).read(text)


@given(st.dictionaries(st.text('`"[]{}\\\n a'), st.text('`"[]{}\\\n1')), st.booleans())
def test_no_string_inside_a_value_confuses_its_reading(value, fenced):
    text = f"```json\n{json.dumps(value)}\n```" if fenced else json.dumps(value)
    assert Shape(dict[str, str]).read(f"Here it is: {text} Done.") == value


async def test_a_schema_is_strict_only_where_openai_can_enforce_it(server, monkeypatch):
    @dataclasses.dataclass
    class Pet:
        name: str

    @dataclasses.dataclass
    class Stray:
        name: str = "Rex"

    OpenAI().attach(server, monkeypatch)
    for kind, strict in ((Pet, True), (list[Pet], True), (Stray, False), (dict[str, int], False)):
        await chat(returns=kind)
        assert server.requests[-1].json["response_format"]["json_schema"]["strict"] is strict


async def test_thoughts_that_nothing_opened_are_not_streamed(sends):
    sends(streamed(*({"content": text} for text in ("Red?", "</think>", "Blue", "."))), NamedVllm)
    shown = []
    with recipe.settings(thinking=True):
        assert (await chat(on_text=shown.append)).text == "".join(shown) == "Blue."
