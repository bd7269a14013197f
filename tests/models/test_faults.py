import asyncio
import random
import time
from pathlib import Path

import pytest

from ice.errors import BudgetError, ModelError, UsageError
from ice.recipe import recipe
from ice.trace import shared_budget
from tests.support.providers import KEY, Anthropic, Azure, OpenAI, refusal


async def colour(name):
    agent, prompt = recipe.agent(), f"Say it: {name}, {name},"
    found, _ = await agent.classify(prompt=prompt, choices=("other", name))
    return found.best, await agent.complete(prompt=prompt, stop=",")


async def say(count=1, same=False):
    asks = (recipe.agent().complete(prompt=f"Say {0 if same else n}") for n in range(count))
    return await asyncio.gather(*asks)


def posts(server):
    return [request for request in server.requests if request.method == "POST"]


async def test_200_runs_survive_a_fifth_of_replies_failing(server, monkeypatch):
    healthy, generator = OpenAI().attach(server, monkeypatch), random.Random(0)
    monkeypatch.setattr("ice._requests.FIRST_WAIT", 0.01)
    monkeypatch.setenv("ICE_RETRIES", "12")
    faults = [refusal(f"Slow down, {KEY}", status=429), refusal(f"Oops {KEY}", status=500), None]
    server.respond = lambda r: generator.choice(faults) if generator.random() < 0.2 else healthy(r)
    names = [f"red{n}" for n in range(200)]
    runs = await asyncio.gather(*(recipe.run(colour, name=name) for name in names))
    assert [run.result for run in runs] == [(name, name) for name in names]
    assert len(posts(server)) > 440
    assert not any(KEY.encode() in file.read_bytes() for file in Path("traces").glob("*.db*"))


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (refusal("Pay.", status=429, type="insufficient_quota"), "no credit"),
        (refusal(f"Bad key {KEY}", status=401), "refused the key"),
        (refusal("No.", status=404), "has no model"),
        ((200, b"<html>Sign in</html>"), "a web page"),
        (refusal("Odd.", status=200), "error inside an HTTP 200"),
        ((429, b"", {"Retry-After": "3600"}), "wait of 3,600"),
    ],
)
@pytest.mark.parametrize("provider", [OpenAI, Anthropic])
async def test_a_lasting_failure_is_named_and_not_cached(
    server, monkeypatch, provider, reply, message
):
    healthy = provider().attach(server, monkeypatch)
    server.respond = lambda request: reply
    with pytest.raises(ModelError, match=message) as raised:
        await say()
    assert len(posts(server)) == 1 and KEY not in str(raised.value)
    server.respond = healthy
    assert "Hello" in (await say())[0]


async def test_retry_after_is_obeyed(server, monkeypatch):
    healthy = OpenAI().attach(server, monkeypatch)
    busy = (429, b"", {"Retry-After": "1"})
    server.respond = lambda request: busy if len(posts(server)) == 1 else healthy(request)
    start = time.monotonic()
    await say()
    assert time.monotonic() - start >= 1


async def test_a_refusal_is_remembered(server, monkeypatch):
    Azure().attach(server, monkeypatch)
    await colour("red")
    server.requests.clear()
    await colour("tan")
    assert {request.json.get("top_logprobs") for request in server.requests} == {5, None}
    assert not any(request.json.keys() & {"max_tokens", "stop"} for request in server.requests)


@pytest.mark.parametrize("cache", [True, False])
async def test_identical_requests_in_flight_go_once(server, monkeypatch, cache):
    OpenAI().attach(server, monkeypatch)
    with recipe.settings(cache=cache):
        assert len(set(await say(20, same=True))) == 1
    assert len(posts(server)) == 1


@pytest.mark.parametrize(
    "limit", [{"budget_calls": 3}, {"budget_tokens": 300}, {"budget_cost": 0.3}]
)
async def test_a_budget_stops_a_fan_out_and_the_cache_resumes_it(server, monkeypatch, limit):
    OpenAI().attach(server, monkeypatch)
    monkeypatch.setenv("ICE_PRICES", '{"gpt-6-luna": {"input": 1001, "output": 0}}')
    with recipe.settings(**limit):
        with shared_budget():
            asks = (recipe.agent().complete(prompt=f"Say {n}") for n in range(5))
            results = await asyncio.gather(*asks, return_exceptions=True)
        assert sum(isinstance(result, BudgetError) for result in results) == 2
        await recipe.run(say, count=5)
    assert len(posts(server)) == 5


@pytest.mark.parametrize(("provider", "known"), [(OpenAI, True), (Anthropic, True), (Azure, False)])
async def test_a_price_is_listed_or_unknown(server, monkeypatch, store, provider, known):
    provider().attach(server, monkeypatch)
    cost = store.run((await recipe.run(say)).id).cost
    assert 0 < cost < 0.01 if known else cost is None


async def test_hosted_embeddings_come_in_order_at_unit_length(server, monkeypatch):
    OpenAI().attach(server, monkeypatch)
    vectors = await recipe.agent("openai:text-embedding-3-small").embed(texts=["a" * 12, "b"])
    assert vectors[0] == pytest.approx([12 / 13, 3 / 13, 4 / 13])


async def test_prices_may_be_a_file_and_a_wrong_one_costs_nothing(server, monkeypatch, store):
    Azure().attach(server, monkeypatch)
    monkeypatch.setenv("ICE_PRICES", "prices.json")
    with pytest.raises(UsageError, match="ICE_PRICES cannot be read"):
        await say()
    assert not posts(server)
    table = '{"OpenAI:my-deployment": {"Input": 2, "Output": 0}}'
    Path("prices.json").write_text(table, encoding="utf-16")
    assert store.run((await recipe.run(say)).id).cost == pytest.approx(100 * 2 / 1e6)
