"""A replay never serves another call's result, and never repeats a tool."""

import os
import uuid
from pathlib import Path

import pytest

from ice import settings
from ice.agents import Probabilities
from ice.errors import UsageError
from ice.recipe import recipe
from ice.recipes import direct
from ice.replay import NewEffectError, ReplayError, fork, replay
from ice.testing import scripted
from ice.tools import generative, tool
from ice.trace import effect, trace


class Index:
    def __init__(self, name):
        self.name, self.searches = name, []

    @effect
    async def search(self, query: str) -> str:
        self.searches.append(query)
        return str(self.name)


def closure(name, wrap):
    async def search(query: str) -> str:
        """Search."""
        return name

    return wrap(search)


class Wiki:
    @staticmethod
    @effect
    async def search(query: str) -> str:
        return "wiki"


class Code:
    @staticmethod
    @effect
    async def search(query: str) -> str:
        return "code"


@trace
async def pick() -> int:
    return 0


@pytest.mark.parametrize(
    ("searches", "other"),
    [
        ([Index("wiki").search, Index("code").search], "code"),
        ([Index(1).search, Index(2).search], "2"),
        ([Index(["a"]).search, Index(["b"]).search], "['b']"),
        ([closure("wiki", effect), closure("code", effect)], "code"),
        ([closure("wiki", tool), closure("code", tool)], "code"),
        ([Wiki.search, Code.search], "code"),
    ],
)
async def test_a_fork_tells_effects_of_one_name_apart(searches, other):
    async def answer():
        return await searches[await pick()]("Where?")

    run = await recipe.run(answer)
    assert (await fork(run.id, 2, result=1, recipe=answer)).result == other
    assert (await fork(run.id, 2, result=0, recipe=answer, strict=True)).result == run.result


SOURCES = """
import uuid
from pathlib import Path
from ice.trace import effect

class Source:
    def __init__(self, name):
        self.name, self.session = name, SESSION

    @effect
    async def search(self, query: str) -> str:
        with Path("searches").open("a") as file:
            file.write("x")
        return str(self.name)

wiki, code = Source("wiki"), Source("code")
archive = Source(2023)

async def answer():
    return [await wiki.search("Where?"), await archive.search("When?")]
"""


@pytest.mark.parametrize(
    ("session", "old", "new", "result", "searches"),
    [
        ("0", "await wiki", "await code", ["code", "2023"], 3),
        ("0", 'Source("wiki")', 'Source("news")', ["news", "2023"], 3),
        ("uuid.uuid4().hex", "2023", "20240", ["wiki", "20240"], 3),
        (
            "uuid.uuid4().hex",
            "    return [",
            "    # No other object.\n    return [",
            ["wiki", "2023"],
            2,
        ),
    ],
)
async def test_an_edit_that_swaps_the_object_runs_it(session, old, new, result, searches):
    Path("before.py").write_text(SOURCES.replace("SESSION", session))
    run = await recipe.run(recipe.load("before.py:answer"))
    Path("after.py").write_text(Path("before.py").read_text().replace(old, new))
    os.utime("after.py", (2**32, 2**32))
    assert (await replay(run.id, recipe=recipe.load("after.py:answer"))).result == result
    assert len(Path("searches").read_text()) == searches


class Cart:
    def __init__(self, orders):
        self.items, self.session, self.order = [], uuid.uuid4().hex, orders.append

    @effect
    async def add(self, item: str) -> None:
        self.items.append(item)

    @effect
    async def pay(self) -> None:
        self.order(self.items)


async def test_a_fork_does_not_repeat_the_tool_of_an_object_with_state():
    orders = []

    async def shop(early):
        cart = Cart(orders)
        if early:
            await cart.add("tea")
        await pick()
        await cart.pay()

    run = await recipe.run(shop, early=True)
    assert (await fork(run.id, 3, result=1, recipe=shop)).executed == 0
    run = await recipe.run(shop, early=False)
    with pytest.raises(ReplayError, match="could run a second time"):
        await fork(run.id, 2, result=1, recipe=shop)
    assert orders == [["tea"], []]


async def test_a_sample_after_a_fork_is_new():
    @trace
    async def draw() -> str:
        return await recipe.agent().complete(prompt="An idea:", temperature=1)

    async def three():
        kept = []
        while len(kept) < 3:
            kept += filter(None, [await draw()])
        return kept

    run = await recipe.run(three)
    first = await fork(run.id, 2, result="", recipe=three)
    second = await fork(first.id, 3, result="", recipe=three)
    assert len({*run.result, *first.result, *second.result}) == 5


async def test_a_tool_whose_result_held_a_secret_is_not_repeated():
    done = []

    @tool
    async def log_in() -> dict:
        """Log in."""
        done.append("log in")
        return {"access_token": "a1b2c3d4e5f6g7h8", "next_page_token": "CiAKGjBpNDd2Nmp2"}

    @tool
    async def send(header: str, page: str, number: int) -> None:
        """Send."""
        done.append(header)

    async def job():
        given = await log_in()
        await send(f"Key {given['access_token']}", given["next_page_token"], await pick())

    run = await recipe.run(job)
    assert (await replay(run.id, recipe=job, strict=True)).replayed == 2
    with pytest.raises(ReplayError, match="needs a secret"):
        await fork(run.id, 3, result=1, recipe=job)
    assert done == ["log in", "Key a1b2c3d4e5f6g7h8"]


@pytest.mark.parametrize("then", [False, True])
async def test_settings_that_were_off_are_restored_too(monkeypatch, then):
    def use(on):
        monkeypatch.setenv("ICE_THINKING", str(on))
        monkeypatch.setenv("ICE_RERANKER", "fake" * on)
        monkeypatch.setenv("ICE_TUNING", '{"format": "ice-tuning"}' * on)

    async def seen():
        now = settings.current()
        return [now.thinking, now.reranker, now.tuning]

    use(then)
    run = await recipe.run(seen)
    use(not then)
    assert (await replay(run.id, recipe=seen)).result == run.result


@generative(context=False, choices=["low", "high"])
async def urgency(ticket: str) -> Probabilities:
    """How urgent is it?"""


@generative(context=False)
async def year(ticket: str) -> int | None:
    """In which year?"""


async def test_a_step_is_forked_by_its_choices_and_its_schema():
    async def desk():
        return [dict(await urgency("Help")), await year("Help")]

    with scripted(urgency="low", year=None):
        run = await recipe.run(desk)
    for change in ({"choose": "HIGH"}, {"result": {"high": 2}}):
        assert (await fork(run.id, 2, recipe=desk, **change)).result[0] == {"low": 0, "high": 1}
    assert (await fork(run.id, 5, result=1902, recipe=desk)).result[1] == 1902
    for call, result in [(2, {"middling": 1}), (5, "soon")]:
        with pytest.raises(UsageError):
            await fork(run.id, call, result=result, recipe=desk)


async def test_a_shipped_recipe_of_the_first_release_says_why_it_differs(store, caplog):
    run = await recipe.run(direct, question="Why?")
    store.connection.execute("UPDATE runs SET settings = json_remove(settings, '$.thinking')")
    store.connection.execute("UPDATE calls SET key = 'of another prompt' WHERE kind = 'model'")
    with pytest.raises(NewEffectError, match="earlier release"):
        await replay(run.id, strict=True)
    assert (await replay(run.id)).executed == caplog.text.count("earlier release") == 1
