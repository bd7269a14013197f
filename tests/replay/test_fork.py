import asyncio
from dataclasses import dataclass

import pytest

from ice.errors import UsageError
from ice.recipe import recipe
from ice.replay import ReplayError, fork, refusal, replay
from ice.search import retrieve
from ice.trace._marking import effect


@dataclass
class Plan:
    steps: list[str]


async def make_plan(goal: str) -> Plan:
    return Plan([await recipe.agent().complete(prompt=f"Plan {goal}")])


@effect
async def tool(text: str) -> str:
    return await recipe.agent().complete(prompt=f"Tool {text}")


async def work(goal: str = "tea"):
    agent = recipe.agent()
    plan = await make_plan(goal)  # Calls 2 and 3.
    odds, _ = await agent.classify(prompt="Go?", choices=(" Yes", " No"))  # 4
    said = await agent.complete(prompt=f"Do {plan.steps} {odds.best}")  # 5
    used = await tool("x")  # 6 and 7
    hits = await retrieve(goal)  # 8
    return {"said": said, "odds": odds, "method": odds.method, "used": used, "hits": hits}


@pytest.fixture
async def run(scripted):
    scripted.replies, scripted.likes = str.upper, ["Yes"]
    return (await recipe.run(work)).id


async def test_choosing_changes_what_depends_on_it_and_leaves_the_original(run, store):
    before = list(store.calls(run))
    forked = await fork(run, 4, choose="no", recipe=work)
    assert forked.result["said"] == "DO ['PLAN TEA']  NO"
    assert (forked.result["odds"], forked.result["method"]) == ({" Yes": 0, " No": 1}, "forced")
    assert (forked.replayed, forked.executed) == (4, 1)
    stored = store.run(forked.id)
    assert (stored.origin, stored.fork) == (run, {"call": 4, "choose": " No"})
    assert store.call(forked.id, 4).served == "fork"
    assert list(store.calls(run)) == before


async def test_a_fork_can_be_replayed_and_forked_again(run, store):
    first = await fork(run, 2, result={"steps": ["boil"]}, recipe=work)
    assert first.result["said"] == "DO ['BOIL']  YES"
    assert (await replay(first.id, recipe=work, strict=True)).result == first.result
    second = await fork(first.id, 3, choose="No", recipe=work)
    assert second.result["said"] == "DO ['BOIL']  NO"
    assert [call.id for call in store.calls(second.id) if call.served == "fork"] == [2, 3]


async def test_the_result_of_any_effect_can_be_given(run):
    odds = (await fork(run, 4, result={"yes": 1, "No": 3}, recipe=work)).result["odds"]
    assert odds == {" Yes": 0.25, " No": 0.75}
    assert (await fork(run, 6, result="mine", recipe=work)).result["used"] == "mine"
    hit = {"title": "Tea", "text": "A drink.", "source": "notes.txt"}
    assert (await fork(run, 8, result=[hit], recipe=work)).result["hits"][0].title == "Tea"


@pytest.mark.parametrize(
    ("call", "change", "error", "message"),
    [
        (99, {"result": 1}, ReplayError, "has no call 99"),
        (4, {}, UsageError, "Give one change"),
        (4, {"choose": "Maybe"}, UsageError, "one of: 'Yes', 'No'"),
        (4, {"result": "Yes"}, UsageError, "a probability for each choice"),
        (4, {"result": {"Yes": -1, "No": 2}}, UsageError, "a probability for each choice"),
        (5, {"choose": "Yes"}, UsageError, "not classify"),
        (5, {"result": 42}, UsageError, "returns str, and 42 is not one"),
        (5, {"result": None}, UsageError, "returns str, and null is not one"),
        (2, {"result": {"steps": "boil"}}, UsageError, "steps: Input should be a valid array"),
        (8, {"result": [{"title": "Tea"}]}, UsageError, "Field required"),
        (7, {"result": "x"}, ReplayError, "inside the effect tool.*Fork call 6"),
    ],
)
async def test_a_wrong_change_is_named(run, scripted, call, change, error, message):
    scripted.prompts.clear()
    with pytest.raises(error, match=message):
        await fork(run, call, recipe=work, **change)
    assert scripted.prompts == []


async def test_a_fork_point_that_is_never_reached_is_an_error(run, store):
    with pytest.raises(ReplayError, match=r"never reached call 3 \(complete\)"):
        await fork(run, 3, result="x", recipe=work, args={"goal": "coffee"})
    assert store.run("last").status == "error"


async def test_only_one_of_several_equal_calls_is_changed():
    async def thrice():
        agent = recipe.agent()
        return await asyncio.gather(*(agent.complete(prompt="Same") for _ in range(3)))

    run = await recipe.run(thrice)
    forked = await fork(run.id, 3, result="mine", recipe=thrice)
    assert forked.result == [run.result[0], "mine", run.result[2]]


async def test_refusal_needs_no_code(run, store):
    stored = store.run(run)
    assert refusal(store, stored, store.call(run, 6)) is None
    assert "Fork call 6" in refusal(store, stored, store.call(run, 7))
