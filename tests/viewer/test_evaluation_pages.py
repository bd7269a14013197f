"""Reading evaluations, keeping a place among them, and never showing old data as live."""

import re
import shutil
from pathlib import Path

from playwright.sync_api import expect

from ice.evals import blame, evaluate, rescore
from ice.recipe import recipe
from ice.testing import scripted
from tests.support.browser import finish, viewing

RECIPES = """
import asyncio
from collections import Counter
from pathlib import Path

from ice.recipe import recipe

tries = Counter()

async def square(question: int, slip: int = 0):
    while Path("hold").exists():
        await asyncio.sleep(0.02)
    tries[question, slip] += 1
    return str(question**2 + (slip if tries[question, slip] > 1 else 0))

async def words(question: str, say: str):
    return say

async def pick(question):
    odds, _ = await recipe.agent().classify(prompt=question, choices=(" left", " right"))
    return odds.best.strip()

async def walk(question: str):
    return f"went {await pick(question)}"
"""


def write(name, rows):
    Path("recipes.py").write_text(RECIPES)
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("question,answer\n" + "".join(f"{q},{a}\n" for q, a in rows))
    return name


def rows(page):
    return page.locator("tbody tr")


def test_evaluations_are_told_apart_and_compared_truly(page, view, ice, store):
    url = view()
    page.goto(f"{url}/evaluations")
    expect(page.locator(".empty")).to_contain_text("ice eval")
    dev = write("dev/data.csv", [(12, 144), (3, 9)])
    test = write("test/data.csv", [("Where?", "the old mill by the river")])
    square = recipe.load("recipes.py:square")
    good, bad = (finish(evaluate(square, dev, args={"slip": n}, repeats=3)) for n in (0, 1))
    said = [
        finish(evaluate("recipes.py:words", test, args={"say": say}, scorer="f1"))
        for say in ("a mill", "the old mill")
    ]
    expect(rows(page)).to_contain_text(["f1", "f1", "argument slip (0 → 1)", "slip=0"])
    page.get_by_label("Data set").select_option("dev/data.csv")
    expect(rows(page)).to_have_count(2)
    for key in ("j", "x"):
        page.locator("table").press(key)
    page.get_by_role("checkbox").last.check()
    page.get_by_role("button", name="Compare").click()
    expect(page).to_have_url(f"{url}/evaluations/{good.id}/{bad.id}")
    expect(rows(page).first).to_contain_text("1441440.33145worsened")
    expect(page.locator(".side").first).to_contain_text("on 2 rows (6 runs)")
    rows(page).first.click()
    expect(page.locator(".side .score")).to_have_text(["right", "wrong"])
    expect(page.locator(".side strong").last).to_have_css("color", "rgb(198, 47, 53)")
    page.go_back()
    page.go_back()
    expect(page.get_by_role("checkbox", checked=True)).to_have_count(2)

    page.goto(f"{url}/evaluations/{said[0].id}/{said[1].id}")
    expect(page.get_by_role("button", name="Improved 1")).to_be_visible()
    for each in said:
        finish(rescore(store, each.id, scorer="exact"))
    page.get_by_label("Scorer").select_option("exact")
    expect(page.get_by_role("button", name="Fixed 0")).to_be_visible()

    Path("hold").touch()
    ice.start("-m", "ice", "eval", "recipes.py:square", dev, "--name", "held")
    page.goto(f"{url}/evaluations")
    expect(rows(page).first).to_contain_text(re.compile("held running.*0 of 2"))
    page.goto(f"{url}/evaluations/{good.id}/last")
    expect(page.locator(".empty")).to_contain_text("Waiting")
    Path("hold").unlink()
    expect(rows(page)).to_have_count(2)


def test_a_list_keeps_its_place_and_old_data_is_never_live(page, tmp_path):
    data = write("data.csv", [(n, n * n + n % 2) for n in range(90)])
    found = finish(evaluate("recipes.py:square", data))
    with viewing(tmp_path / "traces") as url:
        page.goto(f"{url}/evaluations/{found.id}")
        expect(rows(page).first).to_be_visible()
        for key in ("End", "k", "Enter"):
            page.keyboard.press(key)
        expect(page.locator(".heading .expected")).to_have_text("right expected 7744")
        page.go_back()
        chosen = page.locator("tr[aria-selected=true]")
        expect(chosen).to_contain_text("7744")
        expect(chosen).to_be_in_viewport()
        page.get_by_role("button", name="Wrong 45").click()
        expect(rows(page).first).to_contain_text("121wrong")
        page.get_by_role("searchbox").fill("7921")
        expect(rows(page)).to_have_count(1)
        page.get_by_role("searchbox").fill("")
        expect(rows(page).first).to_contain_text("121wrong")
    expect(page.locator(".connection")).to_contain_text("Disconnected")
    page.get_by_role("button", name="All 90").click()
    expect(page.locator(".empty")).to_contain_text("The viewer has stopped")
    with viewing(tmp_path / "traces", "--port", url.rpartition(":")[2]):
        expect(rows(page).first).to_contain_text("000right")
        expect(page.locator(".connection")).to_have_text("Live")
        for order in ("ascending", "descending"):
            page.get_by_role("button", name="Answer").click()
            expect(page.locator(f"[aria-sort={order}]")).to_have_text("Answer")
        expect(rows(page).first).to_contain_text("7921")
        page.set_viewport_size({"width": 800, "height": 700})
        assert page.get_by_role("columnheader", name="Answer").bounding_box()["width"] >= 150
        for key in ("j", "Enter"):
            page.keyboard.press(key)
        expect(page.locator("#call .answer")).to_be_visible()
        shutil.rmtree(tmp_path / "traces")
        expect(page.locator(".empty")).to_contain_text("This run is not here")


def test_blame_says_when_its_forks_failed(page, view):
    data = write("data.csv", [("Which way?", "went right")])
    limited = RECIPES.replace(
        '    return f"went', '    if Path("limit").exists(): raise OSError\n    return f"went'
    )
    Path("recipes.py").write_text(limited)
    with scripted(pick="left"):
        found = finish(evaluate("recipes.py:walk", data))
        Path("limit").touch()
        finish(blame(found.id))
    Path("limit").unlink()
    page.goto(f"{view()}/evaluations/{found.id}?view=improve")
    expect(page.locator(".blame .warning")).to_contain_text("1 fork raised")
    page.get_by_role("button", name="Try those again").click()
    page.locator(".blame .step", has_text="pick1 of 1").locator("summary").click()
    page.get_by_role("link", name="Which way? → right").click()
    expect(page.locator(".side .score")).to_have_text(["wrong", "right"])
    expect(page.locator(".side").last).to_contain_text("pick = right")
    page.go_back()
    page.get_by_role("button", name="Accept 1 as labels").click()
    expect(page.get_by_role("button", name="Labelled")).to_be_disabled()
    page.get_by_role("link", name="This step in all runs").click()
    expect(rows(page)).to_contain_text(["should be right"])
