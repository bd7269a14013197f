"""Native tool calls, through the providers' real clients."""

import json
from dataclasses import dataclass
from pathlib import Path

import pytest

from ice.tools import Context, generate, generative, tool
from tests.support.providers import Anthropic, Compatible, Ollama, OpenAI

TOOLKIT = """\
from ice.tools import tool

@tool
def mark(n: int) -> str:
    "Leave a mark."
    with open("marks", "a") as file:
        file.write(str(n))
    return "\\x1b[2Jmarked"
"""


@tool
def double(n: int) -> dict:
    """Double a number."""
    return {"doubled": 2 * n}


def says(*calls, content=None):
    asked = [
        {"id": f"id{n}", "type": "function", "function": {"name": name, "arguments": arguments}}
        for n, (name, arguments) in enumerate(calls)
    ]
    message = {"role": "assistant", "content": content, "tool_calls": asked}
    return 200, {"choices": [{"message": message, "finish_reason": "stop"}]}


def script(server, monkeypatch, *replies):
    OpenAI().attach(server, monkeypatch)
    left = iter(replies)
    server.respond = lambda request: next(left) if request.method == "POST" else (404, b"")


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize("provider", [OpenAI, Compatible, Ollama, Anthropic])
async def test_a_result_goes_back_and_stays_in_the_history(provider, streams, server, monkeypatch):
    if provider is Anthropic:
        pytest.importorskip("anthropic")
    provider().attach(server, monkeypatch)
    chunks = []
    with Context([double]) as context:
        answer = await generate("Twice 3?", on_text=chunks.append if streams else None)
        assert "".join(chunks) == answer * streams
        await generate("Again?")
    assert [message["role"] for message in context.history] == [
        *("user", "assistant", "tool", "assistant") * 2
    ]
    assert json.dumps(server.requests[-1].json["messages"]).count(r"{\"doubled\": 6}") == 2


async def test_broken_arguments_are_explained_in_a_valid_conversation(server, monkeypatch):
    calls = [("double", '{"n": '), ("double", '{"n": "many"}'), ("double", '{"n": 2}')]
    script(server, monkeypatch, says(*calls), says(content="Four."))
    assert await generate("Twice 2?", tools=[double]) == "Four."
    _, asked, *results = server.requests[-1].json["messages"]
    sent = [json.loads(call["function"]["arguments"]) for call in asked["tool_calls"]]
    assert sent == [{}, {"n": "many"}, {"n": 2}]
    assert [result["tool_call_id"] for result in results] == ["id0", "id1", "id2"]
    broken, invalid, good = (result["content"] for result in results)
    assert 'object, not {"n":' in broken and "valid integer" in invalid
    assert good == '{"doubled": 4}'


async def test_a_generative_function_gives_a_typed_value_after_its_tools(server, monkeypatch):
    @dataclass
    class Sum:
        total: int

    @generative(tools=[double])
    async def twice(n: int) -> Sum:
        """Double it."""

    replies = says(("double", '{"n": 2}')), says(content="Four!"), says(content='{"total": 4}')
    script(server, monkeypatch, *replies)
    assert await twice(2) == Sum(4)


@pytest.mark.parametrize(("answer", "marks"), [("y", "3"), ("n", "")])
def test_a_person_approves_each_call_in_the_repl(answer, marks, ice, server, monkeypatch):
    OpenAI().attach(server, monkeypatch)
    Path("kit.py").write_text(TOOLKIT)
    Path("marks").touch()
    flags = "--toolkit", "kit.py", "--mode", "approval", "--print-tool-results"
    # The model's two replies are approved too.
    done = ice("repl", *flags, input=f"Leave a mark\ny\n{answer}\ny\n6 * 7\n")
    assert 'Call mark with {"n": 3}' in done.stderr and "\x1b" not in done.stderr + done.stdout
    assert Path("marks").read_text() == marks and done.stdout.endswith("_2: 42\n")
    assert ("Not approved" in server.requests[-1].json["messages"][-1]["content"]) == (not marks)
