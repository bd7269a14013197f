import asyncio
import contextlib
import shutil
import signal
import sqlite3
import sys
import threading
from pathlib import Path

import pytest

from ice.recipe import recipe
from ice.store import MAX_BACKLOG, Store, Writer, prune
from ice.trace import Recording, trace
from tests.support.command import wait_for

unix = pytest.mark.skipif(sys.platform == "win32", reason="uses signals, limits or fork")

SCRIPT = """
import asyncio, multiprocessing
from ice.recipe import recipe

async def step(text):
    return text

def in_child():
    asyncio.run(step("not part of the parent's run"))
    asyncio.run(recipe.run(step, text="a run of its own"))

async def main(calls: int = 1000, then: str = "return"):
    for number in range(calls):
        await step(f"{number:>500}")
    if then == "wait":
        await asyncio.sleep(600)
    while then == "spin":
        pass
    if then == "fork":
        child = multiprocessing.get_context("fork").Process(target=in_child)
        child.start()
        child.join()
    return "the answer"

recipe.main(main)
"""


@pytest.fixture(autouse=True)
def script(isolated):
    Path("steps.py").write_text(SCRIPT)


@trace
def echo(value):
    return value


def statuses(store):
    return [call.status for run in store.runs() for call in store.calls(run.id)]


def start_endless(ice, store, then="wait"):
    child = ice.start("steps.py", "--then", then)
    wait_for(lambda: statuses(store) == ["running"] + ["ok"] * 1000)
    return child


def test_a_killed_run_keeps_its_calls_and_reads_died(ice, store):
    child = start_endless(ice, store, "spin")
    shutil.copytree("traces", "copied")
    with Store("copied") as copied:
        assert (store.run("last").status, copied.run("last").status) == ("running", "died")
    assert prune(store, keep=0).runs == []
    child.kill()
    child.wait()
    assert statuses(store) == ["died"] + ["ok"] * 1000
    assert [(run["status"], run["calls"]) for run in ice.json("runs")] == [("died", 1001)]
    assert store.connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@unix
@pytest.mark.parametrize("then", ["wait", "spin"])
def test_sigterm_stores_cancelled(ice, store, then):
    child = start_endless(ice, store, then)
    child.terminate()
    assert "Traceback" not in child.communicate(timeout=120)[1]
    assert child.returncode == 128 + signal.SIGTERM
    assert (store.run("last").status, statuses(store)[0]) == ("cancelled", "cancelled")


def test_eight_processes_start_on_a_new_store_while_another_reads(ice, store):
    children = [ice.start("steps.py") for _ in range(8)]
    while any(child.poll() is None for child in children):
        assert "died" not in [run.status for run in store.runs()]
        threading.Event().wait(0.01)
    assert [child.communicate()[0] for child in children] == ["the answer\n"] * 8
    assert statuses(store) == ["ok"] * 8008
    assert list(Path("traces/processes").iterdir()) == []


@unix
def test_a_forked_child_leaves_the_run_alone(ice, store):
    assert ice.python("steps.py", "--then", "fork").stdout == "the answer\n"
    assert statuses(store) == ["ok"] * 1002
    assert [run.calls for run in store.runs()] == [1, 1001]


@unix
@pytest.mark.parametrize("room", [0, 300_000])
def test_with_a_full_disk_the_recipe_answers_and_warns_once(ice, store, room):
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    done = ice.python("-B", "steps.py", "--calls", 20_000, preexec_fn=limit)
    assert (done.returncode, done.stdout) == (0, "the answer\n")
    assert done.stderr.count("not being stored") == 1
    assert ice.python("steps.py").returncode == 0
    assert store.run("last").calls == 1001


def test_with_a_damaged_store_the_recipe_answers_and_the_file_stays(ice):
    Path("traces").mkdir()
    Path("traces/ice.db").write_bytes(b"not a database " * 1000)
    done = ice.python("steps.py")
    assert (done.returncode, done.stdout) == (0, "the answer\n")
    assert len(done.stderr.splitlines()) == done.stderr.count("is damaged") == 1
    assert Path("traces/ice.db").read_bytes() == b"not a database " * 1000


async def test_a_stalled_disk_slows_the_program_and_loses_nothing(store):
    writer = Writer.of(store.folder)
    waiting = []

    def stall(connection):
        wait_for(lambda: writer.backlog > MAX_BACKLOG)
        threading.Event().wait(0.2)
        waiting.append(len(writer.started))

    async def main():
        writer.submit(stall)
        for number in range(300):
            echo(f"{number:>50000}")

    await recipe.run(main)
    assert waiting[0] < 2 * MAX_BACKLOG / 100_000 + 5
    assert statuses(store) == ["ok"] * 301


async def test_the_loop_goes_on_while_another_program_holds_the_lock(store):
    async def main():
        with contextlib.closing(sqlite3.connect("traces/ice.db", 60)) as other:
            other.execute("BEGIN IMMEDIATE")
            for number in range(10):
                await asyncio.sleep(echo(number) / 200)

    await recipe.run(main)
    assert statuses(store) == ["ok"] * 11


async def test_a_job_that_raises_loses_only_its_own_writes(store):
    def broken(connection):
        connection.execute("DELETE FROM calls")
        raise KeyError("mine")

    @trace
    async def main():
        echo(1)

    recording = Recording(main, {})
    await recording.execute()
    with pytest.raises(KeyError, match="mine"):
        await recording.save(also=broken)
    assert (store.run("last").status, statuses(store)) == ("ok", ["ok", "ok"])
