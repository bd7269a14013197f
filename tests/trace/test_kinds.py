import asyncio
import contextvars
import gc
import inspect
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi import FastAPI
from httpx2 import ASGITransport, AsyncClient

from ice._values import MARK
from ice.recipe import recipe
from ice.trace import recorder, trace
from tests.support.command import wait_for


@trace
def echo(value=None):
    return value


@trace
def count():
    try:
        sent = yield echo(1)
        yield echo(sent)
    except KeyError:
        yield "caught"
    return "done"


@trace
async def stream():
    try:
        for number in range(3):
            yield echo(number)
    finally:
        await asyncio.sleep(0)
        echo("closing")


def tree(store, run):
    return [(call.name, call.parent, call.status, call.result) for call in store.calls(run.id)][1:]


async def test_a_generator_takes_send_and_throw_and_returns(store):
    async def main():
        generator = count()
        seen = [next(generator), echo("mine"), generator.send(2), generator.throw(KeyError())]
        with pytest.raises(StopIteration, match="done"):
            next(generator)
        return seen

    run = await recipe.run(main)
    assert run.result == [1, "mine", 2, "caught"]
    assert tree(store, run) == [
        ("count", 1, "ok", [1, 2, "caught"]),
        ("echo", 2, "ok", 1),
        ("echo", 1, "ok", "mine"),
        ("echo", 2, "ok", 2),
    ]


async def test_an_async_generator_is_closed_early_from_another_task(store):
    async def main():
        generator = stream()
        async for _ in generator:
            echo("mine")
            break
        await asyncio.create_task(generator.aclose())

    assert tree(store, await recipe.run(main)) == [
        ("stream", 1, "cancelled", [0]),
        ("echo", 2, "ok", 0),
        ("echo", 1, "ok", "mine"),
        ("echo", 2, "ok", "closing"),
    ]


def test_a_generator_left_open_ends_with_the_loop(store, caplog):
    kept = []

    async def main():
        kept.append(stream())
        await anext(kept[0])

    run = asyncio.run(recipe.run(main))
    wait_for(lambda: store.call(run.id, 2).status == "cancelled")
    assert not caplog.records


async def test_outside_a_run_generators_are_just_generators():
    assert (list(count()), [number async for number in stream()]) == ([1, None], [0, 1, 2])
    assert inspect.isgeneratorfunction(count)
    assert inspect.isasyncgenfunction(stream)
    assert str(inspect.signature(echo)) == "(value=None)"


async def test_a_class_has_its_public_methods_traced(store):
    @trace
    class Shelf:
        def __repr__(self):
            return f"Shelf({self.size()})"

        def size(self):
            return 2

        @classmethod
        def make(cls):
            return cls()

        @staticmethod
        async def dust():
            return "clean"

    class Tidy:
        async def run(self):
            return Shelf.make().size(), await Shelf.dust()

    run = await recipe.run(Tidy().run)
    calls = list(store.calls(run.id))
    assert [call.name for call in calls] == ["run", "make", "size", "dust"]
    assert calls[2].args["self"]["repr"] == "Shelf(2)"


async def test_arguments_are_named_and_kept_as_they_were(store):
    @trace
    def mixed(a, /, b, *rest, c=3, **more):
        a.append("later")

    async def main():
        mixed([], 2, 9, d=4)
        for args, kwargs in [((1, 2), {}), ((), {"other": 1})]:
            with pytest.raises(TypeError, match="echo"):
                echo(*args, **kwargs)

    _, first, second, third = store.calls((await recipe.run(main)).id)
    assert first.args == {"a": [], "b": 2, "rest": [9], "c": 3, "more": {"d": 4}}
    assert (second.args, third.args) == ({"args": [1, 2]}, {"args": [], "other": 1})


async def test_awkward_values_pass_through_and_read_back(store):
    cycle = {}
    cycle["self"] = cycle
    values = [cycle, "\ud800" * 5000, {MARK: "text", "id": "mine"}, "x" * 50_000_000]

    async def main():
        return all(echo(value) is value for value in values)

    run = await recipe.run(main)
    looped, surrogates, lookalike, huge = (result for *_, result in tree(store, run))
    assert run.result
    assert (looped, surrogates) == ({"self": {MARK: "cycle"}}, values[1])
    assert lookalike == {MARK: "dict", "items": [[MARK, "text"], ["id", "mine"]]}
    assert (huge["length"], len(huge["start"])) == (50_000_000, 1_000_000)


async def test_ten_megabytes_are_kept_whole_but_for_a_key_found_later(store, monkeypatch):
    key = "sk-in-a-long-document-1"
    document = "0123456789" * 2**20 + key

    async def main():
        echo(document)

    assert tree(store, await recipe.run(main))[0][-1] == document
    monkeypatch.setenv("SOME_API_KEY", key)
    stored = tree(store, await recipe.run(main))[0][-1]
    assert (len(stored), key in stored) == (len(document), False)


async def test_recursion_goes_as_deep_as_it_would_untraced(store):
    limit = sys.getrecursionlimit()

    @trace
    async def down(depth):
        return depth and await down(depth - 1)

    run = await recipe.run(down, depth=limit - 100)
    assert store.run(run.id).calls == limit - 99
    assert sys.getrecursionlimit() == limit


async def test_endless_recursion_is_an_error_with_every_call_ended(store):
    @trace
    def down():
        down()

    async def main():
        down()

    with pytest.raises(RecursionError):
        await recipe.run(main)
    assert {call.status for call in store.calls(store.run("last").id)} == {"error"}


async def test_thirty_runs_with_threads_give_thirty_trees(store):
    async def row(number):
        await asyncio.gather(*(asyncio.to_thread(echo, number) for _ in range(3)))
        await asyncio.wrap_future(pool.submit(contextvars.copy_context().run, echo, number))

    with ThreadPoolExecutor(4) as pool:
        runs = await asyncio.gather(*(recipe.run(row, number=number) for number in range(30)))
    for number, run in enumerate(runs):
        assert tree(store, run) == [("echo", 1, "ok", number)] * 4


async def test_a_run_within_a_run_is_a_run_of_its_own(store):
    async def inner():
        echo("inner")

    async def outer():
        run = await recipe.run(inner)
        echo("outer")
        return run

    run = await recipe.run(outer)
    assert tree(store, run) == [("echo", 1, "ok", "outer")]
    assert tree(store, run.result) == [("echo", 1, "ok", "inner")]


async def test_a_recipe_runs_in_a_fastapi_handler(store):
    app = FastAPI()

    async def answer(text):
        return echo(text)

    @app.get("/")
    @trace
    async def handler(text: str):
        return (await recipe.run(answer, text=text)).id

    async with AsyncClient(transport=ASGITransport(app), base_url="http://app") as client:
        assert store.run((await client.get("/?text=hi")).json()).result == "hi"


async def test_a_notebook_cell_has_no_source_and_no_reference(store):
    cell = {"__name__": "cell"}
    exec("async def typed(): return 1", cell)
    run = store.run((await recipe.run(cell["typed"])).id)
    assert (run.result, run.recipe) == (1, None)
    assert store.function(store.call(run.id, 1).function).source is None


async def test_a_task_that_outlives_its_run_is_still_stored(store):
    go = threading.Event()

    async def main():
        return [asyncio.create_task(asyncio.to_thread(lambda: go.wait() and echo("late")))]

    run = await recipe.run(main)
    go.set()
    await run.result[0]
    wait_for(lambda: store.run(run.id).calls == 2)
    assert tree(store, run) == [("echo", 1, "ok", "late")]


def test_a_coroutine_that_is_dropped_ends_quietly(store):
    class Pause:
        def __await__(self):
            yield

    @trace
    async def paused():
        await Pause()

    async def main():
        dropped = paused()
        contextvars.copy_context().run(dropped.send, None)
        del dropped
        gc.collect()

    assert tree(store, asyncio.run(recipe.run(main))) == [("paused", 1, "cancelled", None)]


async def test_ices_recorder_adds_records(store):
    async def main(record=recorder):
        record(step=1)
        record(step=2, note="b")

    await main()
    call = store.call((await recipe.run(main)).id, 1)
    assert call.fields == {"records": [{"step": 1}, {"step": 2, "note": "b"}]}


async def test_a_traced_property_is_still_a_property(store):
    class Box:
        @trace
        @property
        def size(self):
            return 3

    async def main():
        return Box().size

    run = await recipe.run(main)
    assert (run.result, store.call(run.id, 2).name) == (3, "size")


async def test_recipe_main_in_a_notebook_says_what_to_use(caplog):
    cell = "async def ask(): ...\nrecipe.main(ask)"
    exec(cell, {"__name__": "__main__", "recipe": recipe})
    assert "await recipe.run(ask, ...)" in caplog.text


@pytest.mark.parametrize(("limit", "raised"), [(1000, 2200), (10_000, 12_000), (50_000, 50_000)])
async def test_the_recursion_limit_is_not_raised_past_what_the_stack_holds(limit, raised):
    async def main():
        return sys.getrecursionlimit()

    usual = sys.getrecursionlimit()
    sys.setrecursionlimit(limit)
    try:
        assert ((await recipe.run(main)).result, sys.getrecursionlimit()) == (raised, limit)
    finally:
        sys.setrecursionlimit(usual)
