"""Time the viewer in Chromium, on a large run, a long list and a busy step, against small ones.

From the checkout: python -m benchmarks.viewer
"""

import asyncio
import contextlib
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path

from ice.recipe import recipe
from tests.support.browser import BEARER, chromium, viewing

ROUNDS = 5

# Timed by the page's own clock, up to the frame in which the text is there.
UNTIL = """([selector, text]) => new Promise((done) => {
    const look = () => document.querySelector(selector)?.textContent.includes(text)
        ? done(performance.now()) : requestAnimationFrame(look);
    look();
})"""


async def node(text: str, depth: int) -> str:
    path = text.split()[0]
    for child in range(10 if depth else 0):
        await node(f"{path}.{child} ".ljust(200, "x"), depth - 1)
    return f"done {path} ".ljust(200, "y")


async def triage(text: str) -> str:
    odds, _ = await recipe.agent().classify(prompt=text, choices=(" done 0", " done 1"))
    return odds.best and "done 0"


async def fill(folder: Path, depth: int, runs: int) -> str:
    with recipe.settings(traces=folder, model="fake", cache=False):
        for start in range(0, runs, 500):
            done = await asyncio.gather(
                *(
                    recipe.run(node, text="0", depth=depth)
                    if depth
                    else recipe.run(triage, text=f"Message {number}")
                    for number in range(start, min(start + 500, runs))
                )
            )
    return done[0].id


def opened(page, url: str, selector: str, text: str) -> float:
    page.goto(url, wait_until="commit")
    return page.evaluate(UNTIL, [selector, text])


def acted(page, act, selector: str, text: str) -> float:
    began = page.evaluate("performance.now()")
    act()
    return page.evaluate(UNTIL, [selector, text]) - began


def measure(browser, url: str, case: str, run: str) -> dict[str, float]:
    with browser.new_context(
        viewport={"width": 1280, "height": 800}, extra_http_headers=BEARER
    ) as cold:
        page = cold.new_page()
        if case.endswith("runs"):
            return {case: opened(page, url, "tbody", "done 0")}
        if case.endswith("step"):
            rows = opened(page, f"{url}/steps/triage", "tbody", "done 0")
            return {case: rows, f"{case}, totals": page.evaluate(UNTIL, [".stats", "Calls"])}
        times = {case: opened(page, f"{url}/traces/{run}", "#calls", "done 0.9 ")}
        if case == "111,111 calls":
            press, last = page.keyboard.press, "done 0.9.9.9.9.9 "
            whole = "select:has(option[value=node])"
            page.evaluate(UNTIL, [whole, "111,111"])
            times["expand all"] = acted(page, lambda: press("+"), "#calls", "done 0.0.0.0.0.9 ")
            times["jump to the end"] = acted(page, lambda: press("End"), "#calls", last)
            search = page.get_by_role("searchbox")
            times["search"] = acted(
                page, lambda: search.fill("0.7.3.9.2.5"), "#calls", "done 0.7.3.9.2.5 "
            )
        return times


def main() -> None:
    cases = {"11 calls": (1, 1), "111,111 calls": (5, 1), "10 runs": (0, 10)}
    cases["10,000 runs"] = (0, 10_000)
    times = defaultdict(list)
    with tempfile.TemporaryDirectory() as root, contextlib.ExitStack() as stack:
        folders = {case: Path(root, str(index)) for index, case in enumerate(cases)}
        runs = {case: asyncio.run(fill(folders[case], *cases[case])) for case in cases}
        urls = {case: stack.enter_context(viewing(folders[case])) for case in cases}
        browser = stack.enter_context(chromium())
        # Taken in turn, so that a busy moment falls on all alike. The first round warms up.
        for turn in range(ROUNDS + 1):
            for case in cases:
                for page in [case, f"{case}' step"] if case.endswith("runs") else [case]:
                    for name, taken in measure(browser, urls[case], page, runs[case]).items():
                        times[name] += [taken] if turn else []
    medians = {name: statistics.median(taken) for name, taken in times.items()}
    for name, taken in times.items():
        print(f"{name:>26}: {medians[name]:4.0f} ms  ({min(taken):.0f} to {max(taken):.0f})")
    steps = [("10,000 runs" + page, "10 runs" + page) for page in ("", "' step", "' step, totals")]
    for large, small in [("111,111 calls", "11 calls"), *steps]:
        print(f"{large} / {small}: {medians[large] / medians[small]:.2f}")


if __name__ == "__main__":
    main()
