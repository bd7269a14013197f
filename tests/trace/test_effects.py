import asyncio

from ice.recipe import recipe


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
