"""Forks and conversations."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

RECIPE = """
import asyncio
from pathlib import Path

from ice.recipe import recipe

async def pick(question):
    choices = (" left", " right")
    probabilities, _ = await recipe.agent().classify(prompt="Which way?", choices=choices)
    return probabilities.best

async def walk(way: str) -> str:
    while Path("hold").exists():
        await asyncio.sleep(0.02)
    return f"went {way.strip()}"

async def travel(question: str) -> str:
    return await walk(await pick(question))
"""


@pytest.fixture(autouse=True)
def files(isolated):
    Path("ways.py").write_text(RECIPE)


def test_a_click_forks_a_choice_and_an_edit_forks_a_result(page, view, ice):
    first = ice.json("run", "ways.py:travel", "--question", "Where?")
    other = "went left" if first["result"] == "went right" else "went right"
    url = view()
    page.goto(f"{url}/traces/{first['run']}?call=3")
    Path("hold").touch()
    page.locator("button.choice").click()
    expect(page.locator("#call-4")).to_contain_text("running")
    expect(page.locator("#call-3")).to_contain_text("forked")
    Path("hold").unlink()
    expect(page).to_have_url(re.compile(f"/diff/{first['run']}/"))
    expect(page.locator(".side strong")).to_have_text([first["result"], other])
    expect(page.locator("#call")).to_contain_text("classifywhere the runs part")
    expect(page.locator(".shifts")).to_contain_text("100.0%")
    page.keyboard.press("n")
    expect(page.locator("#call ins").last).to_have_text(other.split()[1])

    page.goto(f"{url}/traces/{first['run']}?call=4")
    page.get_by_role("button", name="Edit result").click()
    expect(page.get_by_label("The result to use")).to_have_value(first["result"])
    page.get_by_label("The result to use").fill('stayed "home"')
    Path("ways.py").write_text(
        RECIPE.replace('Which way?", choices=choices)', 'Which way?", choices=choices)  # Edited.')
    )
    page.get_by_role("button", name="Run the fork").click()
    expect(page.locator(".heading .warning")).to_contain_text(
        "The code changed between these runs, in pick."
    )
    expect(page.locator(".side strong").last).to_have_text('stayed "home"')
    page.get_by_role("button", name="The edit to pick").click()
    expect(page.locator(".edits ins")).to_contain_text("# Edited.")
    page.locator(".side").last.click()
    expect(page.locator("#call-3")).to_contain_text("replayed")
    assert ice.json("show", first["run"])["result"] == first["result"]


TALK = """
import asyncio

from ice.cognition import CortexScheduler, CortexStep, decision

async def reply(signal, entry, step):
    return await step.with_memory([entry]).next(decision("Picks a move", ["wave", "bow"]))

async def main():
    step = CortexStep("Ada").with_memory([{"role": "system", "content": "Be Ada"}])
    cortex = CortexScheduler(step)
    cortex.register("reply", reply)
    for text in ("Hello", "Goodbye"):
        await cortex.dispatch("reply", {"role": "user", "content": text})

asyncio.run(main())
"""


def test_a_step_shows_its_memory_and_turns_are_linked(page, view, ice):
    Path("talk.py").write_text(TALK)
    done = ice.python("talk.py")
    assert done.returncode == 0, done.stderr
    page.goto(f"{view()}/traces/last")
    expect(page.locator("#call [data-role=user] .text")).to_have_text(["Hello", "Goodbye"])
    page.get_by_role("treeitem").filter(has_text="decision").click()
    expect(page.locator(".choice .label")).to_have_text(["wave", "bow"])
    memory = page.get_by_role("region", name="Memory")
    expect(memory.locator(".message")).to_contain_text(["Be Ada", "Hello", "Goodbye", "added"])
    expect(page.get_by_role("button", name="Edit result")).to_be_disabled()
    page.get_by_label("Previous turn").click()
    expect(page.locator("h1")).to_contain_text("Hello")
    page.get_by_role("link", name="Turn 1 of 2").click()
    expect(page.locator("tbody tr")).to_contain_text(["Goodbye", "Hello"])
