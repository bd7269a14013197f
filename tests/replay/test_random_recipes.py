"""Any recipe replays to the same result with no effect executed, and diffs as equal."""

import asyncio
import contextlib
import os
import random

from hypothesis import HealthCheck, given, settings, strategies as st

from ice.recipe import recipe
from ice.replay import diff, replay
from ice.trace import effect
from ice.utils import map_async

LEAVES = st.tuples(
    st.sampled_from(["sample", "complete", "classify", "draw", "fail"]), st.integers(0, 2)
).map(list)
PLANS = st.recursive(
    LEAVES,
    lambda plans: st.tuples(
        st.sampled_from(
            ["sequence", "gather", "map", "untraced", "finishing", "ranking", "race", "repeat"]
        ),
        st.lists(plans, min_size=2, max_size=4),
    ).map(list),
    max_leaves=12,
)
jitter = random.Random()


@effect
async def draw(label: str, fail: bool = False) -> str:
    """Takes a varying time, and never gives the same thing twice."""
    for _ in range(jitter.randrange(3)):
        await asyncio.sleep(jitter.random() / 500)
    if fail:
        raise LookupError(os.urandom(4).hex())
    return os.urandom(4).hex()


def untraced(plan, context):
    """A branch with no call of its own, so that only timing tells its calls from its siblings'."""

    async def branch():
        return await draw(context) + await draw("same") + await step(plan, context)

    return branch()


async def step(plan, context):
    kind, detail = plan
    agent = recipe.agent()
    match kind:
        case "sample":
            return await agent.complete(prompt=f"Say {detail}", temperature=1)
        case "complete":
            return await agent.complete(prompt=f"Say {detail} {context}")
        case "classify":
            odds, _ = await agent.classify(prompt=f"{detail} {context}", choices=(" a", " b"))
            return odds.best
        case "draw":
            return await draw(str(detail))
        case "fail":
            try:
                await draw(context, fail=True)
            except LookupError as error:
                return str(error)
        case "sequence":
            for each in detail:
                context = await step(each, context[-40:])
            return context
        case "gather":
            return "|".join(await asyncio.gather(*(step(each, context) for each in detail)))
        case "repeat":
            return "|".join(await asyncio.gather(*(step(detail[0], context) for _ in detail)))
        case "map":
            return "|".join(await map_async(detail, lambda each: step(each, context), 2))
        case "untraced":
            return "|".join(await asyncio.gather(*(untraced(each, context) for each in detail)))
        case "finishing":
            tasks = [asyncio.create_task(untraced(each, context)) for each in detail]
            return "|".join([await each for each in asyncio.as_completed(tasks)])
        case "ranking":
            tasks = [asyncio.create_task(step(each, context)) for each in detail]
            return "|".join([await each for each in asyncio.as_completed(tasks)])
        case "race":
            first = asyncio.create_task(draw(context))
            loser = asyncio.create_task(never(context))
            result = await first + await step(detail[0], context)
            loser.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await loser
            return result


@effect
async def never(label: str) -> str:
    await asyncio.Event().wait()


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(plan=PLANS, cache=st.booleans(), seed=st.integers(0, 99))
def test_a_random_recipe_replays_exactly(store, plan, cache, seed):
    jitter.seed(seed)

    async def check():
        with recipe.settings(cache=cache):
            run = await recipe.run(step, plan=plan, context="start")
        again = await replay(run.id, strict=True, recipe=step)
        assert (again.result, again.executed) == (run.result, 0)
        assert again.replayed == sum(
            call.kind is not None and call.status != "cancelled" for call in store.calls(run.id)
        )
        assert diff(store, run.id, again.id).equal
        assert (await replay(again.id, strict=True, recipe=step)).result == run.result

    asyncio.run(check())
