"""Who can read a store, and what survives a fork, a full disk, a move and an upgrade."""

import asyncio
import contextlib
import gc
import io
import logging
import os
import shutil
import signal
import subprocess
import sys
import weakref
from pathlib import Path

import pytest

from ice.cli._output import NoticeHandler
from ice.recipe import recipe
from ice.replay import ReplayError, replay
from ice.store import Store, Writer, export_runs, import_runs, prune
from ice.store._database import VERSION
from ice.trace import effect
from tests.support.command import wait_for

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses modes, limits or fork")

RELEASED = Path(__file__).with_name("formats") / "1"


async def ask(question: str = "Why?"):
    return await recipe.agent().complete(prompt=question)


def open_to_others(*paths):
    return [str(path) for path in map(Path, paths) if path.stat().st_mode & 0o077]


def released_store():
    Path("traces").mkdir()
    for name in ("ice.db", "cache.db"):
        shutil.copyfile(RELEASED / name, f"traces/{name}")


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


async def test_a_new_store_is_private_and_out_of_git():
    subprocess.run(["git", "init", "-q"], check=True)
    await recipe.run(ask)
    assert open_to_others("traces", *Path("traces").glob("*.db*")) == []
    assert subprocess.check_output(["git", "status", "--porcelain"]) == b""


@pytest.mark.parametrize("shared", [False, True])
def test_an_earlier_store_is_tightened_unless_it_is_shared(store, shared):
    released_store()
    if shared:
        Path("traces/shared").touch()
    assert store.runs()
    assert len(open_to_others("traces", "traces/ice.db", "traces/cache.db")) == 3 * shared


async def test_a_folder_of_the_users_own_keeps_its_access_and_its_place_in_git():
    subprocess.run(["git", "init", "-q"], check=True)
    Path("traces").mkdir()
    Path("traces/notes.md").touch()
    await recipe.run(ask)
    assert open_to_others("traces", *Path("traces").glob("*.db*")) == ["traces"]
    untracked = subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard"], text=True)
    assert untracked.split() == ["traces/.gitignore", "traces/notes.md"]


def test_an_earlier_store_can_be_read_where_it_cannot_be_upgraded(store, monkeypatch):
    released_store()
    monkeypatch.setattr(os, "access", lambda *_: False)  # Permissions do not bind root.
    assert any(call.step for run in store.runs() for call in store.calls(run.id))
    assert Path("traces/ice.db").read_bytes() == (RELEASED / "ice.db").read_bytes()


UPGRADE = """
import os, sys
from ice.store import Store, _database
upgrade = _database.upgrade
if sys.argv[1:]:
    _database.upgrade = lambda *args: (upgrade(*args), os.kill(os.getpid(), 9))
print(len(Store().runs()))
"""


def test_an_upgrade_survives_a_kill_and_a_rival(ice, store):
    released_store()
    assert ice.python("-c", UPGRADE, "die").returncode == -signal.SIGKILL
    rivals = [ice.start("-c", UPGRADE) for _ in range(2)]
    assert [rival.communicate() for rival in rivals] == [(f"{len(store.runs())}\n", "")] * 2
    assert store.connection.execute("PRAGMA user_version").fetchone() == (VERSION,)


FORKING = """
import asyncio, os, time
from ice.recipe import recipe
from ice.store import Store

async def step(): ...

asyncio.run(recipe.run(step))
heard, tell = os.pipe()
with Store() as store:
    half_read = store.calls("last")
    next(half_read)
    if not (child := os.fork()):
        os.read(heard, 1)
        for _ in range(3):
            asyncio.run(recipe.run(step))
        os._exit(0)
    assert list(half_read) == []
asyncio.run(recipe.run(step))
time.sleep(0.7)  # The writer closes its connection, which was this process's last.
os.write(tell, b"!")
assert os.waitpid(child, 0)[1] == 0
asyncio.run(recipe.run(step))
"""


def test_a_child_forked_while_a_store_is_open_can_use_it(ice, store):
    done = ice.python("-c", FORKING)
    assert done.returncode == 0, done.stderr
    assert [run.status for run in store.runs()] == ["ok"] * 6
    assert store.connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@contextlib.contextmanager
def no_room():
    import resource

    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


@pytest.mark.parametrize(("size", "status"), [(10, "ok"), (5_000_000, "error")])
async def test_calls_wait_out_a_full_disk_or_the_run_says_that_it_lost_them(store, size, status):
    paid = []

    @effect
    async def pay(note: str) -> str:
        paid.append(note)
        return note

    async def job():
        with contextlib.nullcontext() if paid else no_room():
            await pay("x" * size)
            Writer.of(store.folder).submit(lambda connection: None).exception()  # It has tried.

    run = await recipe.run(job)
    assert store.run(run.id).status == status
    with pytest.raises(ReplayError, match="whole") if size > 10 else contextlib.nullcontext():
        await replay(run.id, recipe=job)
    assert len(paid) == 1


async def test_a_log_on_the_same_full_disk_does_not_stop_the_writer(store, monkeypatch):
    class Full(io.StringIO):
        def write(self, text):
            raise OSError("No space left on device")

    async def job():
        with no_room():
            await ask()
            Writer.of(store.folder).submit(lambda connection: None).exception(60)

    monkeypatch.setattr(logging.getLogger("ice"), "handlers", [NoticeHandler()])
    monkeypatch.setattr("sys.stderr", Full())
    assert store.run((await recipe.run(job)).id).status == "ok"


async def test_a_run_whose_folder_moved_does_not_pass_as_whole():
    async def job():
        await ask()
        with Store() as first:
            await asyncio.to_thread(wait_for, lambda: list(first.calls("last")))
        Path("traces").rename("old")

    run = await recipe.run(job)
    with Store() as store:
        assert "not stored" in store.run(run.id).error["message"]


async def test_a_prune_needs_little_room(store):
    import resource

    for _ in range(3):
        await recipe.run(ask, question=os.urandom(100_000).hex())
    await recipe.run(ask)
    store.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    size = Path("traces/ice.db").stat().st_size
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
    try:
        assert len(prune(store, keep=1).runs) == 3
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert store.connection.execute("SELECT count(*) FROM texts").fetchone() == (0,)
    assert [call.status for call in store.calls("last")] == ["ok", "ok"]


async def test_labels_outlive_their_runs_and_travel(ice, store):
    await recipe.run(ask)
    assert ice("label", "last", 2, "--right").returncode == 0
    export_runs(store, ["last"], "run.jsonl")
    prune(store, keep=0)
    export_runs(store, None, "labels.jsonl")
    with Store("other") as other:
        found = [import_runs(other, name) for name in ("labels.jsonl", "run.jsonl")]
    assert [(len(each.runs), each.labels) for each in found] == [(0, 1), (1, 0)]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
async def test_a_server_keeps_nothing_for_each_folder_or_request():
    class Upload: ...

    async def handle():
        upload = Upload()

        @effect
        async def name() -> str:
            return type(upload).__name__

        uploads.add(upload)
        return await ask(await name())

    def files():
        return len(list(Path("/proc/self/fd").iterdir()))

    uploads, before = weakref.WeakSet(), files()
    for number in range(18):
        with recipe.settings(traces=f"tenant{number}"):
            await recipe.run(handle)
    wait_for(lambda: files() - before < 30)
    gc.collect()
    assert len(uploads) == 0
