"""Does the cost of replay and diff grow linearly with the number of calls?

python benchmarks/replay.py [calls ...]

Each size runs in a process of its own. Times are CPU seconds, until the new run is stored.
"""

import asyncio
import json
import subprocess
import sys
import tempfile
import time

from ice.recipe import recipe
from ice.replay import diff, fork, replay
from ice.store import Store
from ice.utils import map_async

CALLS_PER_ITEM = 4


async def vote(item: int) -> str:
    agent = recipe.agent()
    draft = await agent.complete(prompt=f"Describe item {item}.")
    # The same request in every branch, so that only paths tell the samples apart.
    samples = [agent.complete(prompt="Pick a word.", temperature=1) for _ in range(2)]
    return " ".join([draft, *await asyncio.gather(*samples)])


async def survey(items: int) -> int:
    return sum(map(len, await map_async(range(items), vote)))


async def measure(calls: int) -> dict[str, float]:
    seconds, last = {}, 0.0

    def lap(name: str) -> None:
        nonlocal last
        seconds[name], last = time.process_time() - last, time.process_time()

    with tempfile.TemporaryDirectory() as folder:
        with recipe.settings(model="fake", cache=False, traces=folder), Store() as store:
            warm = await recipe.run(survey, items=1)
            await fork(warm.id, 2, result="", recipe=survey)
            last = time.process_time()
            run = await recipe.run(survey, items=calls // CALLS_PER_ITEM)
            lap("record")
            again = await replay(run.id, recipe=survey, strict=True)
            lap("replay")
            forked = await fork(run.id, 2, result="Changed", recipe=survey)
            lap("fork")
            found = diff(store, run.id, forked.id)
            lap("diff")
        await asyncio.sleep(1)  # The writer closes the store once it is idle.
    assert again.result == run.result
    assert forked.executed == 0
    assert sum(pair.state != "same" for pair in found.pairs) == 2
    return seconds


def main(sizes: list[int]) -> None:
    results = {}
    for calls in sizes:
        child = subprocess.check_output([sys.executable, __file__, "--one", str(calls)])
        results[calls] = json.loads(child)
    print(f"{'µs a call':10}" + "".join(f"{calls:>10,}" for calls in sizes) + "    growth")
    for name in results[sizes[0]]:
        costs = [results[calls][name] / calls * 1e6 for calls in sizes]
        cells = "".join(f"{cost:10.0f}" for cost in costs)
        print(f"{name:10}{cells}{costs[-1] / costs[0]:9.2f}x")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--one"]:
        print(json.dumps(asyncio.run(measure(int(sys.argv[2])))))
    else:
        main([int(size) for size in sys.argv[1:]] or [10_000, 100_000])
