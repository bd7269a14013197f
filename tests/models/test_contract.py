"""What a recipe may count on, whichever back end answers."""

import dataclasses
from typing import Literal

import pytest

from ice import settings
from ice._models import load_model
from ice.recipe import recipe
from tests.support.llama_server import TINY, use_llama_server
from tests.support.ollama import use_ollama
from tests.support.providers import STAND_INS, AlwaysReasoning, ThinksAloud

CHAT_ONLY = '{"tiny-by-chat": {"exact": null, "continues": false}}'
REAL = [
    pytest.param(name, marks=pytest.mark.model)
    for name in ("local", "llama.cpp", "llama.cpp chat", "ollama")
]
MODELS = [*REAL, *STAND_INS]
# The tiny model continues a text, but cannot be told to in a chat.
CONTINUING = [model for model in MODELS if model is not REAL[2]]
HELLO = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Say hello."}]


def on(backends):
    return pytest.mark.parametrize("method", backends, indirect=True)


@pytest.fixture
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
            monkeypatch.setenv("ICE_PROFILES", CHAT_ONLY)
            return "top_logprobs"
        case "ollama":
            use_ollama(monkeypatch, "tiny-tools")
            return "top_logprobs"
    return request.param().attach(server, monkeypatch).method


def repeating(item):
    return f"{item}, " * 12


async def classify(method, choices, best):
    probabilities, _ = await recipe.agent().classify(
        prompt=repeating(best.strip()), choices=choices
    )
    assert tuple(probabilities) == choices
    assert sum(probabilities.values()) == pytest.approx(1)
    assert all(probabilities[choice] == 0 for choice in probabilities.unseen)
    assert (probabilities.best, probabilities.method) == (best, method)
    assert 0 < probabilities.coverage <= 1


@on(MODELS)
async def test_classify(method):
    await classify(method, (" blue", " red"), " red")


# Over chat these need labels, which the tiny model cannot follow.
@on([*REAL[:2], *STAND_INS])
async def test_classify_among_choices_that_start_alike(method):
    await classify(method, ("very good", "very bad"), "very bad")
    await classify(method, ("No", "Not sure"), "No")
    await classify(method, ("computation", "reasoning", "search"), "reasoning")
    await classify(method, tuple(map(str, range(1, 21))), "10")


@on(MODELS)
async def test_choose_weighs_the_reply_to_a_conversation(method):
    said = [
        {"role": "user", "content": "Say it: red, red,"},
        {"role": "assistant", "content": "red"},
    ]
    system = {"role": "system", "content": "Reply with exactly one of: blue, red"}
    messages = [system, *said * 3, said[0]]
    scores = await load_model(settings.current().model).choose(messages, ["blue", "red"], seed=0)
    blue, red = scores.weights
    assert red > (blue or 0) and scores.method == method


@on(CONTINUING)
async def test_complete_continues_to_the_stop(method):
    prompt = repeating("red").strip()
    assert await recipe.agent().complete(prompt=prompt, stop=",", max_tokens=20) == "red"


@on(CONTINUING)
async def test_complete_continues_an_open_quotation(method):
    prompt = 'Answer: "red"\n' * 6 + 'Answer: "'
    assert await recipe.agent().complete(prompt=prompt, stop='"', max_tokens=20) == "red"


@on(["fake", *MODELS])
async def test_chat_streams_once_and_is_counted(method, store):
    async def greet():
        chunks = []
        reply = await recipe.agent().chat(messages=HELLO, on_text=chunks.append, max_tokens=12)
        return reply.text, chunks

    first, again = await recipe.run(greet), await recipe.run(greet)
    text, chunks = first.result
    assert "".join(chunks) == text and len(chunks) > 1 and "think" not in text
    assert again.result == (text, [text])
    spent = store.run(first.id)
    assert spent.input_tokens > 0 and spent.output_tokens > 0


# The limit of one that thinks is not the answer's alone.
@on([model for model in MODELS if model not in (AlwaysReasoning, ThinksAloud)])
async def test_a_cut_reply_is_marked(method):
    messages = [
        {"role": "user", "content": repeating("one two three four five six seven") + "Go on"}
    ]
    assert (await recipe.agent().chat(messages=messages, max_tokens=2)).truncated


@dataclasses.dataclass
class Pet:
    kind: Literal["cat", "dog"]
    friendly: bool


@on(["fake", *MODELS])
async def test_typed_replies(method):
    messages = [{"role": "user", "content": "Describe a pet."}]
    pet = (await recipe.agent().chat(messages=messages, returns=Pet)).value
    assert isinstance(pet, Pet) and pet.kind in ("cat", "dog")
    kind = await recipe.agent().chat(
        messages=messages, returns={"enum": ["cat", "dog"], "type": "string"}
    )
    assert kind.value in ("cat", "dog")


@on([REAL[3], *(model for model in STAND_INS if model is not AlwaysReasoning)])
@pytest.mark.parametrize("on_text", [None, print])
async def test_a_tool_call_and_its_result(method, on_text):
    tools = [{"name": "count", "description": "Count.", "parameters": {"type": "object"}}]
    messages = [{"role": "user", "content": "Count."}]
    reply = await recipe.agent().chat(messages=messages, tools=tools, on_text=on_text)
    [call] = reply.tool_calls
    assert (call.name, call.arguments) == ("count", {"n": 3})
    result = {"role": "tool", "tool_call_id": call.id, "content": repeating("three").strip()}
    messages += [reply.message, result]
    assert "three" in (await recipe.agent().chat(messages=messages, tools=tools, max_tokens=8)).text


@on(CONTINUING)
async def test_predict(method):
    tokens = await recipe.agent().predict(context=repeating("red").strip())
    assert 0 < sum(tokens.values()) <= 1.001
    assert list(tokens.values()) == sorted(tokens.values(), reverse=True)
    assert next(iter(tokens)).strip(" ,") == "red"


@on(["fake", *MODELS])
async def test_relevance(method):
    chance = await recipe.agent().relevance(
        context="Yes, Yes, Yes, owls hunt.", question="Do owls hunt?"
    )
    assert 0 < chance <= 1
