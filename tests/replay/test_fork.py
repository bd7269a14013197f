import asyncio
from collections.abc import Iterator
from dataclasses import dataclass

import pytest

from ice.agents import NotApprovedException, approve
from ice.errors import UsageError
from ice.recipe import recipe
from ice.replay import ReplayError, fork, replay
from ice.replay._recorded import refusal
from ice.search import retrieve
from ice.tools import tool as as_tool
from ice.trace import effect, trace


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
async def test_a_wrong_change_is_named_and_leaves_no_run(
    run, store, scripted, call, change, error, message
):
    scripted.prompts.clear()
    with pytest.raises(error, match=message):
        await fork(run, call, recipe=work, **change)
    assert (scripted.prompts, store.run("last").id) == ([], run)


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


async def test_a_changed_branch_does_not_take_the_samples_of_another(store):
    @trace
    async def name(n: int) -> str:
        return await recipe.agent().complete(prompt=f"Name {n}")

    @trace
    async def sample(label):
        return await recipe.agent().complete(prompt="Same", temperature=1)

    @trace
    async def branch(n):
        return await sample(await name(n))

    async def both():
        return await asyncio.gather(branch(0), branch(1))

    run = await recipe.run(both)
    second = next(c for c in store.calls(run.id) if (c.name, c.args) == ("name", {"n": 1}))
    forked = await fork(run.id, second.id, result="other", recipe=both)
    assert (forked.result, forked.executed) == (run.result, 0)


@pytest.mark.parametrize(
    "result",
    [{"steps": ["boil"]}, '{"steps": ["boil"]}', {"text": "", "value": {"steps": ["boil"]}}],
)
async def test_a_typed_chat_takes_its_value_its_text_or_its_stored_form(result):
    async def plan():
        messages = [{"role": "user", "content": "Plan tea"}]
        return (await recipe.agent().chat(messages=messages, returns=Plan)).value

    run = await recipe.run(plan)
    assert (await fork(run.id, 2, result=result, recipe=plan)).result == Plan(["boil"])
    with pytest.raises(UsageError, match="steps"):
        await fork(run.id, 2, result={"steps": 1}, recipe=plan)


async def test_generators_tools_and_the_recipe_itself_can_be_forked():
    @trace
    def numbers() -> Iterator[int]:
        yield 1

    @as_tool
    async def double(n: int) -> int:
        """Double a number."""
        return 2 * n

    async def total() -> int:
        return await double(sum(numbers()))

    run = (await recipe.run(total)).id
    assert (await fork(run, 1, result=7, recipe=total)).result == 7
    assert (await fork(run, 2, result=[3, 4], recipe=total)).result == 14
    assert (await fork(run, 3, result=9, recipe=total)).result == 9
    for call in (2, 3):
        with pytest.raises(UsageError, match="is not one"):
            await fork(run, call, result="x", recipe=total)


async def test_an_approval_can_be_withdrawn(monkeypatch):
    async def yes(*question):
        return True

    async def careful():
        await approve("Send it")

    monkeypatch.setattr("ice.agents._people.ask", yes)
    run = await recipe.run(careful)
    with pytest.raises(NotApprovedException):
        await fork(run.id, 2, result=False, recipe=careful)
