"""Make a store with every kind of record: `python sample.py`, in an empty folder.

A folder beside this file holds what it made with each released format. Those never change, and
later releases replay them with these recipes, so add to this file but keep what is here.
"""

import asyncio
import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

import msgspec
from fvalues import F

from ice import evals
from ice.cognition import ManualClock, Soul, external_dialog
from ice.recipe import recipe
from ice.recipes import Answer
from ice.replay import fork, replay
from ice.sandbox import run_program
from ice.search import retrieve
from ice.store import Store, export_runs, import_runs
from ice.teaching import label, labels
from ice.tools import Index, generative, tool
from ice.trace import add_fields, effect, notice

ROWS = [{"id": f"00{n}", "text": f"Leaf {n}", "answer": "green"} for n in range(4)]


@effect
async def roll() -> int:
    return 4


@tool
async def double(number: int) -> int:
    """Double a number."""
    return 2 * number


async def colour(text: str) -> str:
    prompt = F(f"{text} is")
    probabilities, _ = await recipe.agent().classify(prompt=prompt, choices=["red", "green"])
    return probabilities.best


async def every_effect() -> list:
    agent = recipe.agent()
    add_fields(note="a field")
    notice("A notice.")
    return [
        await colour("A rose"),
        await colour("A rose"),
        await agent.complete(prompt="A long line.\n" * 500, temperature=1),
        (await agent.chat(messages=[{"role": "user", "content": "Count."}], returns=int)).value,
        await Index(["north", "south"])("north"),
        [hit.text for hit in await retrieve("ferns")],
        await run_program("6 * 7"),
        await double(2),
        await roll(),
    ]


@generative(context=False, examples=[({"text": "Planted in 1902."}, 1902)])
async def year(text: str) -> int | None:
    """In which year was it planted?"""


class Bed:
    def __init__(self, name):
        self.name = name

    @effect
    async def water(self) -> str:
        return self.name


async def steps() -> Answer:
    watered = [await Bed(name).water() for name in ("north", "south")]
    text = f"{await year('Planted in 1984.')} {watered}"
    return Answer(text, sources=await retrieve("ferns"), confidence=0.75)


async def odd_values(value: object, password: str) -> list[str]:
    return [f"Line {n} of a list that is long enough to be stored in pieces." for n in range(80)]


async def fails() -> None:
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(waits(), 0.01)
    raise ValueError("It failed.")


async def waits() -> None:
    await asyncio.Event().wait()


async def greets(step, manager):
    if manager.perception.content == "Anyone there?" and sys.argv[1:] == ["killed"]:
        await asyncio.sleep(0.5)
        os._exit(1)
    manager.soul_memory["guests"] = manager.soul_memory.get("guests", 0) + 1
    if manager.perception.content == "Hello":
        manager.schedule_event(greets, "The bell rang", delay=60)
    return await step.next(external_dialog())


def porter(now=0):
    return Soul("Porter", greets, clock=ManualClock(now))


async def killed():
    async with porter() as soul:
        await soul.tell("Hello")
        await soul.tell("Anyone there?")


def contents(store):
    """Everything that the public readers give."""
    evaluations = evals.list_evaluations(store)
    calls = [call for run in store.runs() for call in store.calls(run.id)]
    return msgspec.to_builtins(
        {
            "runs": store.runs(),
            "calls": calls,
            "functions": [store.function(id) for id in sorted({call.function for call in calls})],
            "evaluations": evaluations,
            "rows": [row for each in evaluations for row in evals.read_rows(store, each.id)],
            "labels": labels(store),
        }
    )


async def fill(store):
    run = await recipe.run(every_effect)
    await replay(run.id, recipe=every_effect)
    await fork(run.id, 3, choose="red", recipe=every_effect)
    cycle = []
    cycle.append(cycle)
    odd = [float("nan"), 2**3000, b"\0", {1}, {1: 2}, "\ud800", Store, cycle]
    await recipe.run(odd_values, value=odd, password="not-for-the-store")
    with contextlib.suppress(ValueError):
        await recipe.run(fails)
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(recipe.run(waits), 0.2)
    stepped = await recipe.run(steps)
    label(store, run.id, 3, choose="green")
    label(store, stepped.id, 1, right=False)
    await evals.evaluate(colour, ROWS[:2], name="judged", scorer=["f1", "judge"])
    await evals.blame((await evals.evaluate(colour, ROWS, repeats=2)).id, recipe=colour)
    with recipe.settings(traces="elsewhere"), Store() as elsewhere:
        export_runs(elsewhere, [(await recipe.run(colour, text="Moss")).id], "moss.jsonl")
    import_runs(store, "moss.jsonl")


if __name__ == "__main__":
    os.environ |= {"ICE_MODEL": "fake", "ICE_SEARCH": "docs:notes.txt", "ICE_TRACES": "made"}
    if sys.argv[1:] == ["killed"]:
        asyncio.run(killed())
    Path("notes.txt").write_text("Ferns like shade.")
    subprocess.run([sys.executable, __file__, "killed"], check=False)
    with Store() as store:
        asyncio.run(fill(store))
        export_runs(store, None, "made/export.jsonl")
        Path("made/contents.json").write_text(json.dumps(contents(store)))
