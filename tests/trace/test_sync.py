import functools
import multiprocessing
import threading
from pathlib import Path

import pytest

from ice.errors import UsageError
from ice.evals import evaluate
from ice.recipe import recipe
from ice.replay import fork, replay
from ice.trace import trace

SCRIPT = """
import asyncio
from ice.recipe import recipe

def ask(text):
    return asyncio.run(recipe.agent().complete(prompt=text))

class Shouter:
    def shout(self, text: str) -> str:
        return text.upper()

def answer(question: str) -> str:
    ask(question)
    return Shouter().shout(question)
"""


def tree(store, run):
    calls = {call.id: call for call in store.calls(run)}
    return [(call.name, call.parent and calls[call.parent].name) for call in calls.values()]


@pytest.fixture
def script():
    Path("script.py").write_text(SCRIPT)
    return "script.py:answer"


async def test_a_sync_function_is_run_replayed_and_forked(script, store):
    run = await recipe.run(recipe.load(script), question="why")
    assert run.result == "WHY"
    assert tree(store, run.id) == [
        ("answer", None),
        ("ask", "answer"),
        ("complete", "ask"),
        ("shout", "answer"),
    ]
    again = await replay(run.id, strict=True)
    assert (again.result, again.replayed, again.executed) == ("WHY", 1, 0)
    assert (await fork(run.id, 4, result="hush")).result == "hush"


async def test_a_sync_function_is_evaluated(script):
    rows = [{"question": "a", "answer": "A"}, {"question": "b", "answer": "C"}]
    assert (await evaluate(script, rows)).score.mean == 0.5


def test_a_file_with_one_public_function_needs_no_name(script):
    Path("one.py").write_text("from os.path import join\ndef _no(): ...\ndef only(): ...")
    assert recipe.load("one.py").__name__ == "only"
    with pytest.raises(UsageError, match="It has: answer, ask"):
        recipe.load("script.py")
    with pytest.raises(UsageError, match="no function 'Shouter'"):
        recipe.load("script.py:Shouter")


async def test_a_sync_recipe_that_raises_stop_iteration_does_not_hang():
    Path("empty.py").write_text("def first(): return next(iter([]))")
    with pytest.raises(RuntimeError, match="StopIteration"):
        await recipe.run(recipe.load("empty.py"))


@pytest.mark.parametrize("wraps", [True, False])
async def test_an_async_function_under_a_plain_decorator_has_its_result_and_children(store, wraps):
    def counted(function):
        def step():
            return function()

        return functools.wraps(function)(step) if wraps else step

    @trace
    async def inner():
        return 20

    @trace
    @counted
    async def step() -> int:
        return await inner() + 1

    async def main():
        return await step()

    run = await recipe.run(main)
    assert tree(store, run.id) == [("main", None), ("step", "main"), ("inner", "step")]
    assert store.call(run.id, 2).result == 21
    forked = await fork(run.id, 2, result=5, recipe=main)
    assert forked.result == (await replay(forked.id, recipe=main)).result == 5
    assert (await recipe.run(step)).result == 21


DECORATED = """
from collections.abc import Awaitable
from ice.recipe import recipe
from ice.trace import trace

def logged(function):
    {kind}def wrapper(*args, **kwargs):
        return {wait}function(*args, **kwargs)
    return wrapper

@trace
def ask(prompt: str) -> Awaitable[str]:
    return recipe.agent().complete(prompt=prompt)

@trace
@logged
async def step(prompt: str) -> str:
    return await ask(prompt)

@logged
async def answer(question: str) -> str:
    return (await step(question)).upper()
"""


@pytest.mark.parametrize(("kind", "wait"), [("", ""), ("async ", "await ")])
async def test_a_recipe_whose_decorators_hide_its_names_is_forked_at_any_call(kind, wait):
    Path("hidden.py").write_text(DECORATED.format(kind=kind, wait=wait))
    run = await recipe.run(recipe.load("hidden.py:answer"), question="Why?")
    for call in (2, 3, 4):
        assert (await fork(run.id, call, result="no")).result == "NO"


async def test_a_call_is_forked_after_its_function_has_become_async():
    Path("before.py").write_text(DECORATED.format(kind="", wait=""))
    Path("after.py").write_text(DECORATED.format(kind="async ", wait="await "))
    run = await recipe.run(recipe.load("before.py:answer"), question="Why?")
    forked = await fork(run.id, 2, result="no", recipe=recipe.load("after.py:answer"))
    assert forked.result == "NO"


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
async def test_a_recipe_file_can_use_a_process_pool(method):
    Path(f"sums_{method}.py").write_text(
        "import multiprocessing\n"
        "def square(n): return n * n\n"
        "def total(method):\n"
        "    with multiprocessing.get_context(method).Pool(1) as pool:\n"
        "        return sum(pool.map_async(square, [1, 2]).get(120))\n"
    )
    assert (await recipe.run(recipe.load(f"sums_{method}.py:total"), method=method)).result == 5


async def test_a_traced_call_on_a_bare_thread_is_warned_of(caplog):
    Path("bare.py").write_text(
        "import threading\n"
        "def work(): pass\n"
        "def main():\n"
        "    (thread := threading.Thread(target=work)).start()\n"
        "    thread.join()\n"
    )
    start = threading.Thread.start
    await recipe.run(recipe.load("bare.py:main"))
    assert "work was called on a thread that is not part of the run" in caplog.text
    assert threading.Thread.start is start


async def test_a_finished_run_shows_its_calls_in_a_notebook(script):
    with recipe.settings(traces="elsewhere"):
        run = await recipe.run(recipe.load(script), question="<why>")
    assert "shout" in run._repr_html_()
    assert "<why>" not in run._repr_html_()
