"""Whole jobs on a real Ollama and a real llama.cpp server. The model is too small to be right."""

import pytest

from ice.errors import ModelError
from ice.recipe import recipe
from ice.recipes import Action, dispatch
from ice.tools import Context, generate, tool
from tests.support.llama_server import use_llama_server
from tests.support.ollama import WINDOW, use_ollama

pytestmark = pytest.mark.model


@pytest.fixture(params=[use_ollama, use_llama_server])
def real(request, monkeypatch):
    request.param(monkeypatch)


@tool(examples=["Count.", "Count them.", "Count, please."])
def count(n: int) -> str:
    """Count."""
    return "three"


async def test_dispatch_routes_and_answers(real, store):
    def repeating(word):
        async def answer(question):
            return await recipe.agent().complete(prompt=f"{word}, " * 8, stop=",", max_tokens=8)

        return Action(word, f"questions about {word}", answer, examples=[f"Any {word}?"])

    run = await recipe.run(
        dispatch, question="Any rain?", actions=[*map(repeating, ("rain", "snow"))]
    )
    odds = next(call for call in store.calls(run.id) if call.choices).result["probabilities"]
    assert run.result == max(odds, key=odds.get).strip()


async def test_ice_chat_replies(real, ice, store):
    done = ice("chat", input="hey, how are you?\n")
    assert done.returncode == 0, done.stderr
    [run] = store.runs()
    assert run.status == "ok" and run.output_tokens > 0
    assert done.stdout.split() == " ".join(run.result).split() != []


@pytest.mark.parametrize("model", ["tiny-tools", "tiny"])
async def test_a_tool_loop_on_ollama_with_tool_calls_or_without(model, monkeypatch):
    use_ollama(monkeypatch, model)
    with Context([count]) as context:
        assert await generate("Count.", max_rounds=1, max_tokens=24)
    assert context.history[1]["tool_calls"][0]["function"]["name"] == "count"
    assert context.history[2]["content"] == '"three"'


async def test_a_tool_loop_on_llama_cpp(monkeypatch):
    use_llama_server(monkeypatch)
    monkeypatch.setenv("ICE_PROFILES", '{"tiny": {"tools": false}}')
    with Context([count]) as context:
        assert await generate("Count.", max_rounds=1, max_tokens=8)
    assert context.history[2]["content"] == '"three"'


@pytest.mark.parametrize("prefix", ["ollama", "openai"])
async def test_ollama_never_cuts_a_prompt(prefix, monkeypatch, store):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{use_ollama(monkeypatch)}/v1")

    async def ask(words):
        messages = [{"role": role, "content": "word " * words} for role in ("user", "assistant")]
        await recipe.agent(f"{prefix}:tiny:latest").chat(messages=messages, max_tokens=1)

    if prefix == "ollama":
        assert store.run((await recipe.run(ask, words=130)).id).input_tokens > WINDOW
    else:
        with pytest.raises(ModelError, match="past the context window"):
            await ask(40_000)
