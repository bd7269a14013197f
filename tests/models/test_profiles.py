"""What a model can do: known beforehand, set by the user, or learnt from a refusal."""

import enum

import pytest

from ice._models import load_model
from ice.agents import profile
from ice.errors import ModelError, UsageError
from ice.recipe import recipe
from ice.replay import replay
from ice.tools import generate, tool
from tests.support.providers import (
    AlwaysReasoning,
    Anthropic,
    Azure,
    Compatible,
    NamedVllm,
    NeverReasoning,
    Ollama,
    OpenAI,
    OpenRouter,
    refusal,
)

HI = [{"role": "user", "content": "Hi"}]


async def chat(messages=HI):
    return (await recipe.agent().chat(messages=messages)).text


def posts(server):
    return [request.json for request in server.requests if request.method == "POST"]


def refusing(server, healthy, when, reply):
    server.respond = lambda r: reply if r.method == "POST" and when(r.json) else healthy(r)


async def test_a_profile_can_be_read_and_set(server, monkeypatch):
    Azure().attach(server, monkeypatch)
    assert profile()["limit_name"] == "max_tokens"
    await chat()
    assert profile()["limit_name"] == "max_completion_tokens"

    own = '{"limit_name": "max_completion_tokens", "tools": false, "refused": ["seed"]}'
    monkeypatch.setenv("ICE_PROFILES", f'{{"OpenAI:my-deployment": {own}}}')
    server.requests.clear()
    await chat()
    [sent] = posts(server)
    assert "seed" not in sent and not recipe.agent().native_tools

    monkeypatch.setenv("ICE_PROFILES", '{"my-deployment": {"tool": false}}')
    with pytest.raises(UsageError, match=r"ICE_PROFILES.*`tool`.*the fields are tools"):
        await chat()


@pytest.mark.parametrize(
    ("provider", "sent"),
    [
        (OpenAI, {"reasoning_effort": "medium"}),
        (Azure, {"reasoning_effort": "medium"}),
        (NamedVllm, {"chat_template_kwargs": {"enable_thinking": True}}),
        (Ollama, {"max_tokens": 512 + 4096}),
        (Anthropic, {"thinking": {"type": "adaptive", "display": "summarized"}}),
        (NeverReasoning, {"max_tokens": 512}),
    ],
)
async def test_thinking_is_switched_on_and_is_no_part_of_the_answer(
    provider, sent, server, monkeypatch, store
):
    provider().attach(server, monkeypatch)
    with recipe.settings(thinking=True):
        run = await recipe.run(chat)
    assert posts(server)[-1].items() >= sent.items()
    thoughts = (store.call(run.id, 2).fields or {}).get("thoughts")
    assert bool(thoughts) == (provider in (Ollama, Anthropic))
    assert run.result == await chat()
    assert posts(server)[-1].get("temperature") == (None if provider is Anthropic else 0)


async def test_thinking_that_cannot_be_switched_off_is_turned_down(server, monkeypatch):
    AlwaysReasoning().attach(server, monkeypatch)
    monkeypatch.setenv("ICE_MODEL", "openai:gpt-7-unheard-of")
    assert "Hello" in await chat()
    assert posts(server)[-1]["reasoning_effort"] == "low"


async def test_mistral_on_vllm_does_without_template_options(server, monkeypatch):
    said = refusal("chat_template is not supported for Mistral tokenizers.")
    healthy = NamedVllm().attach(server, monkeypatch)
    refusing(server, healthy, lambda body: "chat_template_kwargs" in body, said)
    assert "Hello" in await chat()


@pytest.mark.parametrize(
    "said",
    [
        refusal('"auto" tool choice requires --enable-auto-tool-choice to be set'),
        (400, {"error": "registry.ollama.ai/library/gemma:latest does not support tools"}),
        refusal("Function tools with reasoning_effort are not supported.", "reasoning_effort"),
        refusal("No endpoints found that support tool use.", status=404),
        refusal("tools param requires --jinja flag", status=500),
    ],
)
async def test_tools_work_where_tool_calls_are_refused(said, server, monkeypatch):
    refusing(server, Compatible().attach(server, monkeypatch), lambda body: "tools" in body, said)
    rung.clear()
    for _ in range(2):
        run = await recipe.run(ask_to_ring)
    assert len(rung) == 2 and sum("tools" in body for body in posts(server)) == 1
    server.respond = lambda request: None
    assert (await replay(run.id, strict=True)).result == run.result and len(rung) == 2


rung = []


async def ask_to_ring():
    bell = tool(lambda: rung.append(1), name="ring", description="ring, ring, ring, ring,")
    return await generate("ring, ring,", tools=[bell])


async def test_turns_are_arranged_for_a_strict_template(server, monkeypatch):
    Compatible().attach(server, monkeypatch)
    for roles in ("system", "system system assistant system", "user user assistant system user"):
        turns = [{"role": role, "content": f"#{n}"} for n, role in enumerate(roles.split())]
        await chat(turns)
        sent = str(posts(server)[-1]["messages"])
        assert all(turn["content"] in sent for turn in turns)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (refusal("Provider returned error", metadata={"raw": "Odd image."}), "said: Odd image"),
        (refusal("Provider returned error", metadata={"raw": "context length"}), "Shorten it"),
        (refusal("Request too large for gpt-6 on tokens per min.", status=429), "shorten it"),
        (refusal("Jinja Exception: No user query found.", status=500), "No user query"),
    ],
)
async def test_a_refusal_that_will_not_pass_gives_its_cause(reply, message, server, monkeypatch):
    refusing(server, OpenRouter().attach(server, monkeypatch), bool, reply)
    with pytest.raises(ModelError, match=message):
        await chat()
    assert len(posts(server)) == 1


async def test_a_prompt_that_ollama_cut_behind_a_proxy_is_an_error(server, monkeypatch):
    choice = {"message": {"content": "Yes"}, "finish_reason": "stop"}
    cut = 200, {"choices": [choice], "usage": {"prompt_tokens": 2050}}
    refusing(server, Ollama().attach(server, monkeypatch), bool, cut)
    with pytest.raises(ModelError, match=r"only 2,050 tokens.*OLLAMA_CONTEXT_LENGTH"):
        await chat([{"role": "user", "content": "word " * 5000}])


async def test_ollama_is_told_a_parameters_type_with_no_reference(server, monkeypatch):
    def paint(n: int, colour: enum.Enum("Colour", {"RED": "red"}) = None):
        """Paint."""

    Ollama().attach(server, monkeypatch)
    await generate("Paint it.", tools=[paint])
    sent = posts(server)[0]["tools"][0]["function"]["parameters"]
    assert sent["properties"]["colour"]["enum"] == ["red"] and "$" not in str(sent)


@pytest.mark.parametrize(
    ("host", "address"),
    [
        (":5000", "http://127.0.0.1:5000"),
        ("ollama.com", "https://ollama.com"),
        ("box.example", "http://box.example:11434"),
        ("https://box.example/", "https://box.example"),
        ("[::]:5000", "http://[::1]:5000"),
        ("::1", "http://[::1]:11434"),
    ],
)
def test_ollamas_host_is_read_as_ollama_reads_it(host, address, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert load_model("ollama:m")._endpoint.url == f"{address}/v1"


@pytest.mark.parametrize("provider", ["llamacpp", "ollama"])
async def test_other_weights_at_one_address_are_asked_anew(provider, server, monkeypatch):
    def respond(request):
        message = {"content": weights}
        return 200, {
            "/v1/models": {"data": [{"id": weights, "owned_by": "llamacpp"}]},
            "/api/tags": {"models": [{"name": "m:latest", "digest": weights}]},
            "/api/chat": {"message": message, "done_reason": "stop"},
        }.get(request.path, {"choices": [{"message": message}]})

    server.respond = respond
    monkeypatch.setenv("ICE_MODEL", f"{provider}:m")
    monkeypatch.setenv(f"{provider.upper()}_BASE_URL", server.url)
    monkeypatch.setattr("ice._models._openai._SECONDS_BETWEEN_LOOKS", 0)
    for weights in ("small", "large", "small"):
        assert await chat() == weights
    assert len(posts(server)) == 2


async def test_tokens_written_to_the_cache_cost_more(server, monkeypatch, store):
    healthy, costs = OpenAI().attach(server, monkeypatch), []
    for written in (0, 10_000):
        usage = {"prompt_tokens": 10_000, "prompt_tokens_details": {"cache_write_tokens": written}}
        reply = 200, {"choices": [{"message": {"content": "Hi"}}], "usage": usage}
        refusing(server, healthy, bool, reply)
        with recipe.settings(cache=False):
            costs.append(store.run((await recipe.run(chat)).id).cost)
    assert costs[1] == pytest.approx(costs[0] * 1.25)


async def test_long_texts_are_embedded_in_requests_that_fit(server, monkeypatch):
    OpenAI().attach(server, monkeypatch)
    vectors = await recipe.agent("openai:text-embedding-3-small").embed(texts=["字" * 8000] * 40)
    assert len(vectors) == 40
    assert all(len("".join(body["input"]).encode()) <= 300_000 for body in posts(server))


@pytest.mark.parametrize(("facts", "route"), [("{}", "chat"), ('{"continues": true}', "generate")])
async def test_ollama_completes_by_chat_unless_told_otherwise(facts, route, server, monkeypatch):
    server.respond = lambda request: (
        200,
        {
            "/api/tags": {"models": [{"name": "m:latest", "digest": "1"}]},
            "/api/chat": {"message": {"content": "chat"}, "done_reason": "stop"},
            "/api/generate": {"response": "generate", "done_reason": "stop"},
        }[request.path],
    )
    monkeypatch.setenv("OLLAMA_BASE_URL", f"{server.url}/v1")
    monkeypatch.setenv("ICE_PROFILES", f'{{"m": {facts}}}')
    assert await recipe.agent("ollama:m").complete(prompt="Which route?") == route
