import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support import viewed
from tests.support.viewed import MARKUP


def row(page, call):
    return page.locator(f"#call-{call}")


def copied(button):
    """Return what a button copies. Its tick shows for a second, so the page itself looks for it."""
    button.evaluate("""button => new MutationObserver(() => {
        if (button.querySelector(".icon-ok")) button.dataset.ticked = "yes";
    }).observe(button, { subtree: true, childList: true, attributeFilter: ["class"] })""")
    button.click()
    expect(button).to_have_attribute("data-ticked", "yes")
    return button.page.evaluate("navigator.clipboard.readText()")


def selected(page):
    return page.locator("#calls [aria-selected=true]")


@pytest.fixture(params=["served", "exported"])
def open_run(request, page, shown, ice, tmp_path):
    """Opens a run from the server, or from an exported file, which may fetch nothing."""
    requests = []

    def open_run(name, query=""):
        run = getattr(shown, name)
        address = f"{shown.url}/traces/{run}"
        if request.param == "exported":
            done = ice("export", run, "--html", "run.html", "--traces", shown.folder)
            assert done.returncode == 0, done.stderr
            address = (tmp_path / "run.html").as_uri()
            page.on("request", lambda made: requests.append(made.url))
        page.goto(address + query)

    yield open_run
    assert all("/run.html" in url for url in requests)


def test_runs_are_listed_searched_and_filtered(page, shown):
    page.goto(shown.url)
    rows = page.locator("tbody tr")
    expect(rows).to_contain_text([MARKUP, "1,111", "How deep is Lake Baikal? 1,642 metres", "Odd?"])
    page.get_by_label("Status").select_option("error")
    expect(rows).to_have_text([re.compile("awkward")])
    page.get_by_label("Status").select_option("")
    page.get_by_label("Recipe").select_option("branch")
    expect(rows).to_have_text([re.compile("branch")])
    page.get_by_label("Recipe").select_option("")
    page.get_by_role("searchbox").fill("1,642 METRES")
    expect(rows).to_have_text([re.compile("tour")])
    for key in ("ArrowDown", "j", "Enter"):
        page.keyboard.press(key)
    expect(page).to_have_url(f"{shown.url}/traces/{shown.tour}")
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("1,642 METRES")


def test_each_kind_of_call_has_its_own_card(page, open_run):
    open_run("tour", "?call=2")
    pane = page.locator("#call")
    expect(pane.locator(".hits li")).to_contain_text(["It is 1,642 m deep.", MARKUP])
    expect(pane.locator(".hits a")).to_have_text(["https://example.org/b"])

    row(page, 3).click()
    expect(pane.locator(".choice")).to_have_text(["Yes80.0%", "No20.0%"])
    expect(pane).to_contain_text("method exactcoverage 4.0%")
    expect(pane.locator(".warning")).to_contain_text("Only 4.0%")
    expect(pane.get_by_text("Only 4.0%")).to_have_count(1)

    row(page, 5).click()
    expect(pane.locator("mark")).to_have_text(["Baikal", "metres"])
    expect(pane.locator("mark").first).to_have_attribute("data-expression", "topic")
    expect(pane).to_contain_text(re.compile(r"\d+ tokens in, \d+ outfake"))
    expect(row(page, 7)).to_contain_text("cached")

    row(page, 8).click()
    expect(pane.get_by_role("region", name="Output")).to_contain_text("5386")
    expect(pane.locator(".code-number")).to_have_text(["1642", "3.28"])
    assert copied(pane.get_by_label("Copy code")) == "round(1642 * 3.28)"

    page.get_by_role("button", name="1 error").click()
    expect(selected(page)).to_contain_text("divide0, 0→ZeroDivisionError")
    expect(pane.locator(".traceback")).to_contain_text("return top / bottom")
    expect(pane.locator(".code-keyword")).to_have_text(["async", "def", "return"])
    expect(row(page, 14)).to_have_class(re.compile("cancelled"))
    expect(page).to_have_url(re.compile(r"\?call=13$"))

    bars = [row(page, call).locator(".bar").bounding_box() for call in (9, 10, 11)]
    assert max(bar["x"] for bar in bars) < min(bar["x"] + bar["width"] for bar in bars)


def test_the_keyboard_folds_searches_and_sorts(page, open_run):
    open_run("branch")
    press = page.keyboard.press
    expect(page.get_by_role("button", name="1 error")).to_be_visible()
    expect(page.get_by_role("treeitem")).to_have_count(11)
    for key, now in [("j", "0"), ("l", "0"), ("l", "0.0"), ("h", "0"), ("+", "0"), ("G", "9.9.9")]:
        press(key)
        expect(selected(page).locator(".outcome")).to_have_text(f"did {now}")
    assert page.get_by_role("treeitem").count() < 60
    press("-")
    expect(page.get_by_role("treeitem")).to_have_count(11)
    press("e")
    expect(selected(page)).to_contain_text("lost leaf")
    expect(selected(page)).to_be_in_viewport()

    press("/")
    page.keyboard.type("DID 4.2.")
    expect(page.locator(".search-box output")).to_have_text("1 of 10")
    press("Enter")
    expect(selected(page)).to_contain_text("did 4.2.1")
    press("Escape")
    press("t")
    expect(page.get_by_role("columnheader")).to_contain_text(["Call", "path", "depth", "Result"])
    expect(selected(page)).to_contain_text("did 4.2.1")
    expect(page.locator("tbody tr")).to_have_count(10)
    page.get_by_role("searchbox").fill("")
    for order in ("ascending", "descending"):
        page.locator("thead").get_by_role("button", name="depth").click()
        expect(page.locator(f"[aria-sort={order}]")).to_have_text("depth")
    expect(page.locator("tbody .outcome").nth(2)).to_have_text("did 1")
    page.go_back()
    expect(selected(page)).to_have_attribute("role", "treeitem")
    page.reload()
    expect(page.locator(".search-box output")).to_have_text("2 of 10")
    page.wait_for_function("() => CSS.highlights.get('found')?.size > 10")


def test_awkward_values_are_shown_as_they_are(page, open_run):
    open_run("awkward")
    pane = page.locator("#call")
    expect(page.locator("h1")).to_contain_text(MARKUP)
    expect(pane.locator(".failure p")).to_have_text(f"ValueError {MARKUP}")
    row(page, 2).click()
    expect(pane.locator(".entry")).to_contain_text(["nannan", "low-inf", f"big{2**70 + 1}"])

    row(page, 3).click()
    more = pane.get_by_role("button", name="Show all 10,000,006 characters")
    expect(more).to_be_in_viewport()
    assert len(pane.text_content()) < 30_000
    more.click()
    page.wait_for_function("() => document.querySelector('#call').textContent.includes('needle')")
    row(page, 4).click()
    expect(row(page, 4)).to_contain_text("{7: '0123")
    expect(pane.locator(".entry")).to_contain_text(re.compile("^7012.*its length was 50,000,000"))

    for query, call in [("needle", 3), ("item 4999 ", 5), ("the bottom", 6)]:
        page.get_by_role("searchbox").fill(query)
        expect(selected(page)).to_have_id(f"call-{call}")
    for key in ("Escape", "+"):
        page.keyboard.press(key)
    expect(selected(page)).to_have_attribute("aria-expanded", "true")
    page.keyboard.press("End")
    expect(selected(page)).to_have_attribute("aria-level", "202")
    expect(selected(page).locator(".outcome")).to_be_in_viewport(ratio=1)


def test_values_are_shown_copied_and_sorted_as_recorded(page, open_run):
    open_run("odd", "?table=rank&sort=args.value")
    places = [str(place) for place in range(len(viewed.SORTED))]
    expect(page.locator("tbody .outcome")).to_have_text(places)
    expect(page.locator("tbody tr").nth(1)).to_contain_text("0.99999")
    page.get_by_role("columnheader", name="value").get_by_role("button").click()
    expect(page.locator("tbody .outcome")).to_have_text(places[::-1])
    page.keyboard.press("Home")
    page.keyboard.press("Enter")
    expect(page.locator("#call")).to_be_focused()

    page.get_by_label("Every call of one function").select_option("keep")
    pane = page.locator("#call")
    expect(pane.locator(".entry")).to_have_text(["\"2\"b'abc'", f'"1"{2**60}', '"whole"16.0'])
    assert f'"1": {2**60},' in copied(pane.get_by_label("Copy value"))
    for kept in ("page77", "404"):
        page.keyboard.press("j")
        expect(pane).to_contain_text(kept)


def test_a_table_selects_one_of_its_own_calls(page, shown):
    page.goto(f"{shown.url}/traces/{shown.tour}?table=measure")
    expect(page.locator("#call h2")).to_contain_text("measure#9")
    page.goto(f"{shown.url}/traces/{shown.tour}?table=nope&call=-4")
    expect(page.locator(".empty")).to_contain_text("no call named nope")
    expect(page.locator("#call h2")).to_contain_text("tour#1")


def test_an_unknown_run_is_a_friendly_404(page, shown):
    assert page.goto(f"{shown.url}/traces/feedface").status == 404
    expect(page.locator(".empty")).to_contain_text("There is no run 'feedface'")
    page.get_by_role("link", name="See all runs").click()
    expect(page.locator("tbody tr")).to_have_count(4)


def test_the_theme_follows_the_system_until_it_is_switched(page, shown):
    page.emulate_media(color_scheme="dark")
    page.goto(shown.url)
    expect(page.locator("html")).to_have_css("background-color", "rgb(20, 23, 28)")
    page.get_by_label("Switch theme").click()
    page.reload()
    expect(page.locator("html")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_a_run_is_followed_from_an_empty_store_until_it_dies(page, view, ice):
    page.goto(view())
    expect(page.locator("main")).to_contain_text("No runs yet")
    child = ice.start("-m", "ice", "run", f"{viewed.__file__}:gated", "--question", "Slowly?")
    page.get_by_role("link", name="gated").click()
    row(page, 2).click()
    expect(row(page, 2)).to_contain_text("first→running")

    Path("first").touch()
    expect(row(page, 3)).to_contain_text("second→running")
    expect(selected(page)).to_contain_text("first→passed first")
    expect(page.locator("#call").get_by_role("region", name="Result")).to_contain_text("passed")

    child.kill()
    expect(row(page, 3)).to_contain_text("second→died")
    expect(page.locator(".heading .status")).to_have_text("died")
    page.get_by_role("button", name="1 error").click()
    expect(selected(page)).to_have_id("call-3")
