import asyncio

import pytest

from ice.utils import map_async


async def test_map_async_keeps_order_within_its_limit():
    running, peak = 0, 0

    async def double(number):
        nonlocal running, peak
        running += 1
        peak = max(peak, running)
        await asyncio.sleep(0.001 * (5 - number))
        running -= 1
        return number * 2

    assert await map_async([1, 2, 3, 4], double, 2, show_progress_bar=True) == [2, 4, 6, 8]
    assert peak == 2
    await map_async([1, 2, 3, 4], double, 1, asyncio.Semaphore(3))
    assert peak == 3
    assert await map_async([], double) == []


async def test_a_failure_cancels_the_rest():
    async def work(fails):
        if fails:
            raise KeyError
        await asyncio.Event().wait()

    with pytest.RaisesGroup(KeyError):
        await map_async([False, True], work)
