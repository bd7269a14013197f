import json
import os
import socket
import subprocess
from pathlib import Path

import pytest

from ice.evals import list_evaluations
from tests.support.command import ROOT, wait_for
from tests.support.gated import EVERY_ROW, write_gated

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    guard = str(ROOT / "tests/support/loopback_only")
    monkeypatch.setenv("PYTHONPATH", guard, prepend=os.pathsep)


def start_dask(ice, folder, program, *args):
    folder.mkdir()
    options = {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return ice.start("-m", f"distributed.cli.dask_{program}", *args, *LOOPBACK, **options)


def test_a_lost_worker_loses_and_doubles_no_row(ice, store, tmp_path):
    from distributed import Client

    file = tmp_path / "scheduler.json"
    start_dask(ice, tmp_path / "s", "scheduler", "--port", 0, "--scheduler-file", file)
    options = ("--scheduler-file", file, "--no-nanny", "--nthreads", 1, "--local-directory", ".")
    workers = [start_dask(ice, tmp_path / name, "worker", *options) for name in ("one", "two")]
    wait_for(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
    address = json.loads(file.read_text())["address"]
    with Client(address) as client:
        client.wait_for_workers(2, timeout=120)
    command = [*write_gated(tmp_path), "--cluster", address, "--concurrency", 2]

    refused = ice(*command, "--search", "docs:rows.csv", "--model", "openai:any")
    assert refused.stderr.count("cannot run it: it lacks OPENAI_API_KEY, rows.csv") == 2
    assert list_evaluations(store) == []

    driver = ice.start("-m", "ice", *command, "--json")
    wait_for(lambda: len(list(tmp_path.glob("*.waiting"))) == 2 or driver.poll())
    workers[0].kill()
    Path("open").touch()
    printed, said = driver.communicate(timeout=300)
    assert driver.returncode == 0, said
    result = json.loads(printed)
    assert [(row["id"], row["repeat"]) for row in result["rows"]] == EVERY_ROW
    assert (result["errors"], result["score"]["mean"], len(store.runs())) == (0, 1, 30)
    run = store.run(result["rows"][-1]["run"])
    assert [call.name for call in store.calls(run.id)] == ["gated", "complete"]
    assert run.recipe == f"{tmp_path / 'gated.py'}:gated"


def test_local_workers_keep_to_loopback_and_to_the_budget(ice, store, tmp_path):
    Path("open").touch()
    flags = ("--cluster", "local:1", "--concurrency", 1, "--budget-calls", 5)
    done = ice(*write_gated(tmp_path), *flags)
    assert (done.returncode, done.stdout) == (1, ""), done.stderr
    assert "The budget of 5 model calls is spent" in done.stderr
    assert list_evaluations(store)[0].n == 5


def test_a_row_that_kills_every_worker_fails_alone(ice):
    Path("fatal.py").write_text(
        "import asyncio, os\n"
        "async def fatal(question):\n"
        "    await asyncio.sleep(0.1 if question == 'boom' else 0.3)\n"
        "    return os._exit(1) if question == 'boom' else question\n"
    )
    Path("rows.csv").write_text("question,answer\na,a\nboom,boom\nb,b")
    result = ice.json("eval", "fatal.py", "rows.csv", "--cluster", "local:1")
    assert [(row["status"], row["score"]) for row in result["rows"]] == [
        ("ok", 1),
        ("died", 0),
        ("ok", 1),
    ]


def test_a_port_that_accepts_and_never_answers_is_given_up_on(ice):
    Path("one.csv").write_text("question,answer\nQ,A\n")
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"tcp://127.0.0.1:{server.getsockname()[1]}"
        done = ice("eval", "direct", "one.csv", "--cluster", address)
    assert done.returncode == 1
    assert done.stderr.endswith("(no answer). Give tcp://HOST:PORT, or local:N.\n")
