"""What a recipe may count on, whichever back end answers."""

import dataclasses
import json
from typing import Literal

import pytest

from ice.errors import ModelError
from ice.recipe import recipe
from tests.support.llama_server import TINY, use_llama_server
from tests.support.providers import STAND_INS

REAL = [
    pytest.param(name, marks=pytest.mark.model) for name in ("local", "llama.cpp", "llama.cpp chat")
]
HELLO = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Say hello."}]


@pytest.fixture(params=["fake", *REAL, *STAND_INS])
async def method(request, server, monkeypatch):
    """Choose a back end, and return how it scores."""
    match request.param:
        case "fake":
            return "fake"
        case "local":
            monkeypatch.setenv("ICE_MODEL", f"local:{TINY}")
            return "exact"
        case "llama.cpp":
            use_llama_server(monkeypatch)
            return "exact"
        case "llama.cpp chat":  # The same server, taken for one that has only chat completions.
            use_llama_server(monkeypatch)
            monkeypatch.setenv("ICE_MODEL", "openai:tiny-by-chat")
            monkeypatch.setenv(
                "ICE_PROFILES", '{"tiny-by-chat": {"exact": null, "continues": false}}'
            )
            return "top_logprobs"
    return request.param().attach(server, monkeypatch).method


@pytest.fixture
def obeys(method, request):
    """Whether the words are worth checking: the tiny model follows no instructions."""
    return method != "fake" and "chat" not in str(request.node.callspec.params["method"])


def repeating(item):
    return "The list goes on: " + f"{item}, " * 8


@pytest.mark.parametrize(
    ("choices", "best"),
    [
        ((" blue", " red"), " red"),
        (("very good", "very bad"), "very bad"),
        (("No", "Not sure"), "No"),
        (("computation", "reasoning", "search"), "reasoning"),
        (tuple(map(str, range(1, 21))), "10"),
    ],
    ids=["plain", "alike", "prefix", "long", "twenty"],
)
async def test_classify(method, obeys, choices, best):
    ask = recipe.agent().classify(prompt=repeating(best.strip()), choices=choices)
    try:
        probabilities, _ = await ask
    except ModelError as error:
        assert not obeys and "gave no probability" in str(error)
        return
    assert tuple(probabilities) == choices
    assert sum(probabilities.values()) == pytest.approx(1)
    assert all(probabilities[choice] == 0 for choice in probabilities.unseen)
    if obeys:
        assert (probabilities.best, probabilities.method) == (best, method)
        assert 0 < probabilities.coverage <= 1


async def test_complete_continues_to_the_stop(obeys):
    text = await recipe.agent().complete(prompt=repeating("red").strip(), stop=",", max_tokens=20)
    assert "," not in text and text == text.strip()
    assert text == "red" or not obeys


async def test_complete_continues_an_open_quotation(obeys):
    prompt = "Colours: red, red, red,\n" + 'Answer: "red"\n' * 4 + 'Answer: "'
    text = await recipe.agent().complete(prompt=prompt, stop='"', max_tokens=20)
    assert '"' not in text
    assert text == "red" or not obeys


async def test_chat_streams_once_and_is_counted(method, store):
    async def greet():
        chunks = []
        reply = await recipe.agent().chat(messages=HELLO, on_text=chunks.append, max_tokens=200)
        return reply.text, chunks

    first, again = await recipe.run(greet), await recipe.run(greet)
    text, chunks = first.result
    assert "".join(chunks) == text and len(chunks) > 1 and "think" not in text
    assert again.result == (text, [text])
    spent = store.run(first.id)
    assert spent.input_tokens > 0 and spent.output_tokens > 0


async def test_a_cut_reply_is_marked(method, request):
    if method == "fake" or "Think" in request.node.name or "Always" in request.node.name:
        pytest.skip("The limit is not the answer's alone.")
    messages = [
        {"role": "user", "content": repeating("one two three four five six seven") + "Go on"}
    ]
    assert (await recipe.agent().chat(messages=messages, max_tokens=2)).truncated


@dataclasses.dataclass
class Pet:
    kind: Literal["cat", "dog"]
    friendly: bool


async def test_typed_replies(method):
    messages = [{"role": "user", "content": "Describe a pet."}]
    pet = (await recipe.agent().chat(messages=messages, returns=Pet)).value
    assert isinstance(pet, Pet) and pet.kind in ("cat", "dog")
    kind = await recipe.agent().chat(
        messages=messages, returns={"enum": ["cat", "dog"], "type": "string"}
    )
    assert kind.value in ("cat", "dog") or pytest.fail(kind.text)


async def test_tool_calls(method, request):
    if not recipe.agent().native_tools or "llama.cpp" in request.node.name:
        pytest.skip("This model calls no tools of its own.")
    tools = [{"name": "count", "description": "Count.", "parameters": {"type": "object"}}]
    for on_text in (None, print):
        with recipe.settings(cache=False):
            reply = await recipe.agent().chat(messages=HELLO, tools=tools, on_text=on_text)
        [call] = reply.tool_calls
        assert (call.name, call.arguments) == ("count", {"n": 3})
    function = {"name": call.name, "arguments": json.dumps(call.arguments)}
    messages = [
        *HELLO,
        {
            "role": "assistant",
            "tool_calls": [{"id": call.id, "type": "function", "function": function}],
        },
        {"role": "tool", "tool_call_id": call.id, "content": "three, three,"},
    ]
    assert "three" in (await recipe.agent().chat(messages=messages, tools=tools)).text


async def test_predict(obeys):
    tokens = await recipe.agent().predict(context=repeating("red").strip())
    assert 0 < sum(tokens.values()) <= 1.001
    assert list(tokens.values()) == sorted(tokens.values(), reverse=True)
    assert next(iter(tokens)).strip(" ,") == "red" or not obeys


async def test_relevance(method):
    chance = await recipe.agent().relevance(
        context="Yes, Yes, Yes, owls hunt.", question="Do owls hunt?"
    )
    assert 0 < chance <= 1
