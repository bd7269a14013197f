import asyncio
from pathlib import Path

import pytest

from ice.recipe import recipe
from ice.trace import Effect, Outcome, perform


async def sample(count):
    agent = recipe.agent()
    return await asyncio.gather(*(agent.complete(prompt="Go", temperature=1) for _ in range(count)))


async def ask(**options):
    return await recipe.agent().complete(prompt="one two three", **options)


def executed(store, run):
    return sum(call.kind is not None and call.served is None for call in store.calls(run.id))


async def test_the_cache_keeps_samples_apart(store):
    first = await recipe.run(sample, count=5)
    again = await recipe.run(sample, count=5)
    more = await recipe.run(sample, count=7)
    assert len(set(first.result)) == 5
    assert first.result == again.result == more.result[:5]
    assert [executed(store, run) for run in (first, again, more)] == [5, 0, 2]


async def test_the_whole_request_is_in_the_key(store):
    runs = [
        await recipe.run(ask, **options) for options in ({}, {"stop": "."}, {"max_tokens": 9}, {})
    ]
    assert [executed(store, run) for run in runs] == [1, 1, 1, 0]
    with recipe.settings(cache=False):
        assert executed(store, await recipe.run(ask)) == 1


async def test_a_run_totals_only_the_tokens_that_it_spent(store):
    first, again = [store.run((await recipe.run(ask)).id) for _ in range(2)]
    assert (first.input_tokens, first.output_tokens) == (3, 4)
    assert (again.input_tokens, again.output_tokens) == (0, 0)


async def test_without_the_cache_samples_are_new():
    with recipe.settings(cache=False):
        first, second = [(await recipe.run(sample, count=3)).result for _ in range(2)]
    assert first != second


@pytest.mark.parametrize(
    "limit", [{"budget_tokens": 10_000}, {"budget_cost": 0.1}, {"budget_calls": 3}]
)
async def test_a_budget_holds_under_a_fan_out_of_larger_calls_that_are_not_cached(store, limit):
    async def send(words):
        async def execute(seed):
            await asyncio.sleep(0.001)
            return Outcome("", input_tokens=words, output_tokens=0, cost=words / 1e5)

        request = {"prompt": "word " * words}
        await perform(Effect(kind="model", function=send, request=request, execute=execute))

    async def summarise():
        await send(30)
        await asyncio.gather(*(send(5000) for _ in range(20)), return_exceptions=True)

    with recipe.settings(**limit):
        run = await recipe.run(summarise)
    assert store.run(run.id).input_tokens == 10_030


def test_a_traceback_spells_out_escape_codes(ice):
    Path("r.py").write_text("async def ask():\n    raise ValueError('maybe ' + chr(27) + '[2J')\n")
    assert ice("run", "r.py").stderr.endswith("ValueError: maybe \\x1b[2J\n")
