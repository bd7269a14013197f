import asyncio
from pathlib import Path

import pytest
from fvalues import F

from ice.recipe import recipe
from ice.trace import add_fields, notice, trace
from tests.support.command import wait_for


@trace
def add(a, b=2):
    return a + b


@trace
async def branch(label):
    await asyncio.sleep(0)
    return await asyncio.to_thread(add, label, b=label)


async def test_a_call_records_its_arguments_result_and_source(store):
    async def twice():
        return add(1) + add(a=5, b=1)

    run = await recipe.run(twice)
    root, first, second = store.calls(run.id)
    assert (root.parent, root.name, root.result) == (None, "twice", 9)
    assert (first.parent, first.args, first.result) == (root.id, {"a": 1, "b": 2}, 3)
    assert root.started <= first.started <= first.ended <= second.started <= root.ended
    assert first.function == second.function
    assert "return a + b" in store.function(first.function).source


async def test_parents_stay_right_under_gather_task_groups_and_threads(store):
    async def fan_out():
        await asyncio.gather(branch("a"), branch("b"))
        async with asyncio.TaskGroup() as group:
            group.create_task(branch("c"))

    runs = await asyncio.gather(*(recipe.run(fan_out) for _ in range(5)))
    for run in runs:
        calls = {call.id: call for call in store.calls(run.id)}
        sums = [call for call in calls.values() if call.name == "add"]
        assert sorted(call.args["a"] for call in sums) == ["a", "b", "c"]
        assert all(calls[call.parent].args["label"] == call.args["a"] for call in sums)


async def test_a_failure_is_stored_before_it_is_raised(store):
    async def broken():
        return add(1, "two")

    with pytest.raises(TypeError):
        await recipe.run(broken)
    run = store.run("last")
    assert (run.status, run.error["type"]) == ("error", "TypeError")
    assert "return a + b" in store.call(run.id, 2).error["traceback"]


async def test_calls_are_stored_while_the_run_goes_on_and_cancelling_is_recorded(store):
    async def endless():
        add(1)
        await asyncio.Event().wait()

    def statuses():
        return [call.status for run in store.runs() for call in store.calls(run.id)]

    task = asyncio.create_task(recipe.run(endless))
    await asyncio.to_thread(wait_for, lambda: statuses() == ["running", "ok"])
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert statuses() == ["cancelled", "ok"]
    assert store.run("last").status == "cancelled"


async def test_interpolated_parts_of_a_prompt_are_recorded(store):
    async def ask(city):
        inner = F(f"in {city}")
        return await recipe.agent().complete(prompt=F(f" Weather {inner}? ").strip())

    call = store.call((await recipe.run(ask, city="Oslo")).id, 2)
    assert call.args["prompt"] == "Weather in Oslo?"
    assert call.interpolations == {"prompt": [[11, 15, "city"]]}


async def test_fields_and_notices_attach_to_the_current_call(store):
    async def annotated():
        add_fields(stage=1)
        notice("first")
        notice("second")

    run = await recipe.run(annotated)
    assert store.call(run.id, 1).fields == {"stage": 1, "notices": ["first", "second"]}


async def test_outside_a_run_or_with_tracing_off_nothing_is_stored():
    assert add(1) == 3
    assert trace(add) is add
    with recipe.settings(trace=False):
        assert (await recipe.run(branch, label="a")).result == "aa"
    assert not Path("traces").exists()


def test_a_recipe_must_be_a_function():
    with pytest.raises(TypeError, match="A recipe is a function"):
        recipe.main("add")
