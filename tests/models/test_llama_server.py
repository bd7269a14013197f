import json
import math

import httpx2
import pytest

from ice._models._llama_thread import engine
from ice._models._weights import find_weights
from ice.errors import ModelError
from ice.recipe import recipe
from tests.support.llama_server import TINY, use_llama_server
from tests.support.providers import KEY

pytestmark = pytest.mark.model


@pytest.fixture
def sent(monkeypatch):
    """Return the requests' bodies. Each prompt is read whole, as reuse moves its probabilities."""
    bodies, build = [], httpx2.AsyncClient.build_request

    def afresh(client, method, url, **options):
        if body := options.pop("json", None) or json.loads(options.pop("content", None) or "{}"):
            bodies.append(body)
            options["json"] = body | {"cache_prompt": False}
        return build(client, method, url, **options)

    monkeypatch.setattr(httpx2.AsyncClient, "build_request", afresh)
    return bodies


@pytest.mark.parametrize(
    ("prompt", "choices"),
    [
        ("Question: Is the sky green?\nAnswer:", (" Yes", " No")),
        ("My favourite colour is", (" red", " blue", " green")),
        ("The capital of Australia is", (" Sydney", " Canberra", " Perth")),
    ],
)
async def test_it_agrees_with_the_embedded_model(monkeypatch, sent, prompt, choices):
    use_llama_server(monkeypatch)
    served, _ = await recipe.agent().classify(prompt=prompt, choices=choices)
    embedded, _ = await recipe.agent(f"local:{TINY}").classify(prompt=prompt, choices=choices)
    print(f"exact: {max(abs(served[c] - embedded[c]) for c in choices):.4f} apart")
    assert served.method == "exact"
    assert served == pytest.approx(embedded, abs=0.05)


async def test_top_logprobs_agree_on_the_same_rendered_prompt(monkeypatch, sent):
    use_llama_server(monkeypatch)
    monkeypatch.setenv("ICE_PROFILES", '{"tiny-by-chat": {"exact": null, "continues": false}}')
    agent = recipe.agent("openai:tiny-by-chat")
    served, _ = await agent.classify(prompt="Is the sky blue?", choices=("Yes", "No"))

    async def likeliest(llama):
        tokens = await llama.tokens.render(sent[0]["messages"])
        async with llama.reader(tokens, 1) as reader:
            return await reader.next_tokens(tokens)

    top = (await engine.run(find_weights(TINY), likeliest)).values()
    yes, no = (
        sum(math.exp(token.logprob) for token in top if token.text.strip().lower() == word)
        for word in ("yes", "no")
    )
    print(f"top_logprobs: {abs(served['Yes'] - yes / (yes + no)):.4f} apart")
    assert served.method == "top_logprobs"
    assert served["Yes"] == pytest.approx(yes / (yes + no), abs=0.05)


async def test_its_refusals_are_explained(monkeypatch):
    use_llama_server(monkeypatch)
    with pytest.raises(ModelError, match="past the context window"):
        await recipe.agent().classify(prompt="word " * 9000, choices=("a", "b"))
    monkeypatch.setenv("OPENAI_API_KEY", "wrong")
    with pytest.raises(ModelError, match="refused the key"):
        await recipe.agent().complete(prompt="Hello")


async def test_its_own_prefix_scores_exactly_and_continues(monkeypatch):
    monkeypatch.setenv("LLAMACPP_BASE_URL", use_llama_server(monkeypatch))
    monkeypatch.setenv("LLAMACPP_API_KEY", KEY)
    agent, prompt = recipe.agent("llamacpp:any"), "1, 2, 3, 4,"
    found, _ = await agent.classify(prompt=prompt, choices=(" 9", " 5"))
    assert (found.best, found.method) == (" 5", "exact")
    assert await agent.complete(prompt=prompt, stop=",") == "5"
