"""Asking, labelling and tuning, in the page alone."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from ice.evals import evaluate
from ice.recipe import recipe
from ice.teaching import labels
from tests.support.browser import finish

DESK = '''
import asyncio
from typing import Literal

from ice.recipe import recipe
from ice.recipes import Answer
from ice.search import Hit
from ice.tools import generative

@generative(context=False, examples=[({"message": "I was charged twice"}, "billing")])
async def team(message: str) -> Literal["billing", "delivery"]:
    """Choose the team that deals with the message."""

@generative(context=False, max_tokens=6)
async def greet(message: str) -> str:
    """Greet the writer."""

async def desk(question: str, patience: float = 0) -> str:
    """Pass a message to a team."""
    await asyncio.sleep(patience)
    await greet(question)
    rule = Hit("Rules", "Be kind. Each message has one team.", "rules.md:3", quote="one team")
    return Answer(await team(question), sources=[rule], confidence=0.75)

async def triage(question: str) -> str:
    prompt = f"Message: {question}\\nTeam:"
    odds, _ = await recipe.agent().classify(prompt=prompt, choices=(" billing", " delivery"))
    return odds.best.strip()
'''


@pytest.fixture(autouse=True)
def desk(isolated):
    Path("desk.py").write_text(DESK)


def test_a_question_is_asked_from_an_empty_viewer_and_a_run_is_stopped(page, view):
    url = view()
    page.goto(url)
    page.get_by_label("Recipe").select_option("direct")
    expect(page.get_by_role("button", name="Run")).to_be_enabled()
    page.get_by_label("question").fill("Why?")
    page.keyboard.press("Enter")
    expect(page.get_by_role("region", name="Answer")).to_contain_text("Why?")

    finish(recipe.run(recipe.load("desk.py:desk"), question="Where is my parcel?"))
    page.goto(f"{url}/traces/last")
    expect(page.get_by_role("region", name="Answer")).to_contain_text("75% confident")
    sources = page.get_by_role("region", name="Sources")
    expect(sources).not_to_contain_text("Be kind")
    sources.get_by_role("button", name="Rules").click()
    expect(sources).to_contain_text("Be kind")
    expect(sources.locator("mark")).to_have_text("one team")

    page.keyboard.press("a")
    page.get_by_label("question").fill("Slowly?")
    page.get_by_label("patience").fill("ages")
    page.get_by_role("button", name="Run").click()
    expect(page.get_by_role("alert")).to_contain_text("patience must be float")
    expect(page.get_by_label("question")).to_have_value("Slowly?")
    page.get_by_label("patience").fill("600")
    page.get_by_role("button", name="Run").click()
    page.get_by_role("button", name="Stop").click()
    expect(page.locator(".heading .status")).to_have_text("cancelled")


@pytest.mark.model
def test_a_real_models_steps_are_read_and_labelled_by_keyboard(tiny_model, page, view, store):
    for question in ("Where is my parcel?", "Refund me."):
        finish(recipe.run(recipe.load("desk.py:desk"), question=question))
    url = view()
    page.goto(f"{url}/traces/last")
    page.get_by_role("treeitem").filter(has_text=re.compile("^team")).click()
    expect(page.get_by_role("region", name="Inputs")).to_contain_text("messageRefund me.")
    expect(page.get_by_role("region", name="Prompt")).to_contain_text("I was charged twice")
    expect(page.locator("#call")).to_contain_text("method exact")
    page.get_by_role("link", name="This step in all runs").click()
    expect(page.locator(".stats")).to_contain_text("Calls2")
    page.get_by_role("link", name="Label its calls").click()

    calls = [call for run in store.runs() for call in store.calls(run.id) if call.choices]
    calls.sort(key=lambda call: max(call.result["probabilities"].values()))
    least, most = (call.args["inputs"]["message"] for call in calls)
    for question, key in [(least, "n"), (most, "u"), (least, "2"), (most, "y")]:
        expect(page.locator("h1")).to_have_text(question)
        page.keyboard.press(key)
    expect(page.locator(".empty")).to_contain_text("Nothing is left")
    assert [label.verdict for label in labels(store)] == ["corrected", "right"]
    assert len(store.runs()) == 2

    page.goto(f"{url}/steps/greet/label")
    page.get_by_role("button", name="Should be…").click()
    page.get_by_label("The right result").fill("Hello")
    page.route("**/label?", lambda route: route.abort(), times=1)
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("The label was not saved")
    page.get_by_role("button", name="Save the label").click()
    expect(page.locator(".toolbar")).to_contain_text("1 labelled")
    assert labels(store)[-1].expected == "Hello"
    page.keyboard.press("p")
    expect(page.locator("tbody tr")).to_contain_text(["team50%", "greet0%"])


def test_the_whole_loop_goes_from_a_wrong_answer_to_a_better_score(page, view):
    things = [
        "lamp",
        "desk",
        "chair",
        "sofa",
        "rug",
        "shelf",
        "bed",
        "clock",
        "vase",
        "mirror",
        "table",
        "stool",
    ]
    kinds = {
        "billing": "refund the invoice charge for my",
        "delivery": "courier lost the parcel with my",
    }
    lines = [f"{words} {thing},{team}\n" for thing in things for team, words in kinds.items()]
    Path("data.csv").write_text("question,answer\n" + "".join(lines))
    before = finish(evaluate("desk.py:triage", "data.csv"))
    page.goto(f"{view()}/evaluations/last")
    page.get_by_role("button", name="Confusion and confidence").click()
    expect(page.locator(".chart")).to_have_count(2)
    cell = page.get_by_title("billing, taken for delivery")
    confused = int(cell.text_content())
    cell.click()
    expect(page.locator(".list tbody tr")).to_have_count(confused)
    page.locator(".list tbody tr").first.click()
    expect(page.locator(".heading .expected")).to_have_text("wrong expected billing")
    page.get_by_label("The right choice").select_option(label="billing")
    expect(page.get_by_role("region", name="Label")).to_contain_text("should be billing")

    page.get_by_role("link", name="Its evaluation").click()
    page.get_by_role("button", name="Blame and tune").click()
    tuning = page.get_by_role("region", name="Tune")
    expect(tuning).to_contain_text("24 rows: up to")
    tuning.get_by_role("button", name="Tune", exact=True).click()
    expect(tuning.locator(".stats")).to_contain_text("Gain, in points+", timeout=180_000)
    tuning.get_by_role("button", name="Evaluate with this tuning").click()
    page.get_by_role("link", name="Compare with the one before").click()
    expect(page.locator("h1")).to_have_text("The second is better")
    page.get_by_role("button", name=f"Fixed {before.wrong}").click()
    page.locator("tbody tr").first.click()
    page.locator(".side").last.click()
    page.locator("#call-2").click()
    expect(page.get_by_role("region", name="Changed by the tuning")).to_contain_text("billing")
