"""Recipes that give the viewer something of everything to show. Run it to store them."""

import asyncio
import contextlib
import json
import math
from decimal import Decimal
from pathlib import Path

from fvalues import F

from ice.recipe import recipe
from ice.sandbox import run_program
from ice.store import Store
from ice.trace._effects import Effect, Outcome, perform

MARKUP = "</script><script>window.hacked = 1</script><img src=x onerror='window.hacked = 1'><!--"


def retrieve(query):
    hits = [
        {"title": "Lake Baikal", "text": "It is 1,642 m deep.", "source": "https://example.org/b"},
        {"title": MARKUP, "text": MARKUP, "source": "javascript:window.hacked = 1"},
    ]
    return served("search", retrieve, {"query": query}, hits)


def classify(prompt):
    result = {
        "probabilities": {" Yes": 0.8, " No": 0.2},
        "method": "exact",
        "coverage": 0.04,
        "unseen": [],
        "explanation": None,
    }
    return served(
        "model",
        classify,
        {"prompt": prompt, "choices": [" Yes", " No"]},
        result,
        "Only 4.0% fell on the choices.",
    )


def served(kind, function, request, result, warning=None):
    async def execute(seed):
        return Outcome(result, warning=warning)

    return perform(Effect(kind=kind, function=function, request=request, execute=execute))


async def ask(topic, unit):
    return await recipe.agent().complete(prompt=F(f"🧊 How deep is {topic}, in {unit}?"))


async def measure(lake, metres):
    await asyncio.sleep(0.05)
    return round(metres * 3.28)


async def divide(top, bottom):
    return top / bottom


async def average(depths):
    return await divide(sum(depths), len(depths))


async def wait():
    await asyncio.sleep(60)


async def tour(question):
    await retrieve(question)
    await classify(question)
    await ask("Baikal", "metres")
    await ask("Baikal", "metres")
    await run_program("round(1642 * 3.28)")
    await asyncio.gather(measure("Baikal", 1642), measure("Ädelsee", 9), measure("Malawi", 706))
    with contextlib.suppress(ZeroDivisionError):
        await average([])
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(wait(), 0.01)
    return "1,642 metres"


async def keep(value):
    return None


async def descend(depth):
    return await descend(depth - 1) if depth else "the bottom"


async def awkward(question):
    await keep({"nan": math.nan, "low": -math.inf, "big": 2**70 + 1, "broken": "a\ud800b"})
    await keep("0123456789" * 500_000 + "needle" + "0123456789" * 500_000)
    await keep({7: "0123456789" * 5_000_000})
    await keep([f"item {number} " + "x" * 100 for number in range(5000)])
    await descend(200)
    raise ValueError(MARKUP)


async def branch(path, depth):
    if path == "7.3.9":
        raise KeyError("lost leaf")
    for child in range(10 if depth else 0):
        with contextlib.suppress(KeyError):
            await branch(f"{path}.{child}".lstrip("."), depth - 1)
    return f"did {path}"


LONG = "same " * 1000
SORTED = [
    *(-math.inf, 0.99999, 16.0, Decimal("20.50"), Decimal("100.00")),
    *(2**60, 2**60 + 1, 2**70, 1e308),
    *("Ädelsee", "Baikal", LONG + "a", LONG + "b", [2, 9], [10]),
]


async def rank(value, place):
    return place


async def odd(question, talk, tone="unasked"):
    for place, value in reversed([*enumerate(SORTED)]):
        await rank(value, place)
    await keep({"2": b"abc", "1": 2**60, "whole": 16.0})
    await keep([{"title": "Mill", "text": "It burnt.", "source": "mill.pdf", "page": 77}])
    await keep([{"role": "admin", "name": 404}])
    return LONG + "lastword"


async def gate(name):
    while not Path(name).exists():
        await asyncio.sleep(0.02)
    return f"passed {name}"


async def gated(question):
    await gate("first")
    await gate("second")
    return "all through"


async def store_all():
    talk = [{"role": "user", "content": "hello " * 30}] * 40
    runs = {
        "odd": (await recipe.run(odd, question="Odd?", talk=talk)).id,
        "tour": (await recipe.run(tour, question="How deep is Lake Baikal?")).id,
        "branch": (await recipe.run(branch, path="", depth=3)).id,
    }
    with contextlib.suppress(ValueError):
        await recipe.run(awkward, question=MARKUP)
    with Store() as store:
        print(json.dumps(runs | {"awkward": store.run("last").id}))


if __name__ == "__main__":
    asyncio.run(store_all())
