import asyncio
import contextlib
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from ice.recipe import recipe
from ice.store import Store, prune
from ice.store._cache import Cache
from ice.store._writer import MAX_BACKLOG, Writer
from ice.trace import trace
from ice.trace._recording import Recording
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
    if then == "flood":
        await asyncio.to_thread(input)
        print("flooding", flush=True)
    while then == "flood":
        await step("x" * 50_000)
        await asyncio.sleep(0)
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


def start_endless(ice, store, then="wait", **options):
    child = ice.start("steps.py", "--then", then, **options)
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
        with contextlib.closing(sqlite3.connect("traces/ice.db", timeout=60)) as other:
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


@contextlib.contextmanager
def locked():
    with contextlib.closing(sqlite3.connect("traces/ice.db", timeout=60)) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


@unix
@pytest.mark.parametrize(
    ("then", "stop"), [("wait", signal.SIGINT), ("wait", signal.SIGTERM), ("flood", signal.SIGINT)]
)
def test_a_signal_stops_a_run_that_is_locked_out(ice, store, then, stop):
    child = start_endless(ice, store, then, stdin=subprocess.PIPE)
    with locked():
        if then == "flood":
            print(file=child.stdin, flush=True)
            assert "Waiting for another program" in child.stderr.readline()
        child.send_signal(stop)
        said = child.communicate(timeout=50)[1]
    assert child.returncode == 128 + stop
    assert "Another program has locked" in said
    assert "Traceback" not in said


async def test_a_cancelled_run_does_not_wait_for_a_lock_and_is_stored_later(store):
    started = asyncio.Event()

    async def main():
        started.set()
        await asyncio.Event().wait()

    task = asyncio.create_task(recipe.run(main))
    await started.wait()
    with locked():
        task.cancel()
        await asyncio.wait([task], timeout=50)
        assert task.cancelled()
    wait_for(lambda: store.run("last").status == "cancelled")


@unix
@pytest.mark.parametrize("remove", [shutil.rmtree, lambda folder: Path(folder).rename("old")])
async def test_a_folder_that_is_removed_between_runs_is_made_again(remove):
    async def ask():
        return await recipe.agent().complete(prompt="Why?")

    await recipe.run(ask)
    remove("traces")
    second = await recipe.run(ask)
    with Store() as store:
        assert [run.id for run in store.runs()] == [second.id]
        assert store.call(second.id, 2).served is None


@unix
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
async def test_a_forked_child_inherits_no_connection_to_the_cache():
    cache = Cache.of(Path("traces").absolute())
    await cache.put("a", 1)
    if not (child := os.fork()):
        os._exit(Path("traces/cache.db-wal").exists())
    assert os.waitpid(child, 0)[1] == 0
    assert await cache.get("a") == 1


def test_a_store_in_a_read_only_folder_can_be_read(ice, store, monkeypatch):
    ice.python("steps.py")
    monkeypatch.setattr(os, "access", lambda *_: False)  # Permissions do not bind root.
    assert store.run("last").calls == 1001
    assert not Path("traces/ice.db-shm").exists()


async def test_runs_that_end_together_do_not_share_a_failure(store):
    @trace
    async def main(): ...

    recordings = [Recording(main, {}) for _ in range(3)]
    for recording in recordings:
        await recording.execute()
    busy, release = threading.Event(), threading.Event()
    Writer.of(store.folder).submit(lambda connection: (busy.set(), release.wait()))
    busy.wait()
    jobs = [None, lambda connection: 1 / 0, None]
    saving = asyncio.gather(*map(Recording.save, recordings, jobs), return_exceptions=True)
    await asyncio.sleep(0)
    release.set()
    assert [type(each) for each in await saving] == [type(None), ZeroDivisionError, type(None)]
    assert [run.status for run in store.runs()] == ["ok"] * 3
