import asyncio

import pytest

from ice._async import queued, time_limit, turn


async def test_the_clock_runs_only_while_nothing_waits_or_something_is_served():
    gate, served = asyncio.Lock(), asyncio.Event()

    async def request():
        async with turn(gate):
            await served.wait()

    async with time_limit(600) as limit:
        await gate.acquire()
        requests = asyncio.gather(request(), request())
        await asyncio.sleep(0.01)
        assert limit.when() is None
        gate.release()
        await asyncio.sleep(0.01)
        assert limit.when() is not None
        served.set()
        await requests


async def test_the_limit_still_passes_after_a_wait():
    async def work():
        async with time_limit(0.01):
            with queued():
                await asyncio.sleep(0.05)
            steps.append("served")
            await asyncio.sleep(600)

    steps = []
    with pytest.raises(TimeoutError):
        await work()
    assert steps == ["served"]
