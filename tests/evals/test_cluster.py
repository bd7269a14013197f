import json
import os
import socket
import subprocess
from pathlib import Path

import pytest

from ice.errors import IceError
from ice.evals import evaluate, list_evaluations
from tests.support.command import ROOT, wait_for
from tests.support.gated import EVERY_ROW, write_gated
from tests.support.providers import OpenAI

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


LOOPING = """
import asyncio, os, distributed
from pathlib import Path
from distributed.comm import connect
from ice.recipe import recipe

async def is_refused(address, **options):
    try:
        await connect(address, timeout=0.5, **options)
    except OSError:
        return True

async def looping(question):
    if question == "keyless":
        address = distributed.get_worker().scheduler.address
        stranger = distributed.Security.temporary().get_connection_args("client")
        stranger["ssl_context"].verify_mode = 0
        plain = await is_refused(address.replace("tls:", "tcp:"))
        refused = plain and await is_refused(address, **stranger)
        return Path(os.environ["TRIED"]).write_text(str(refused))
    while not Path(os.environ["TRIED"]).exists():
        await asyncio.sleep(0.05)
    for step in range(100):
        await recipe.agent().complete(prompt=f"{question} {step}")
"""


def test_local_workers_keep_to_loopback_to_their_key_and_to_the_budget(ice, server, monkeypatch):
    OpenAI().attach(server, monkeypatch)
    monkeypatch.setenv("TRIED", str(Path("tried").absolute()))
    Path("looping.py").write_text(LOOPING)
    Path("rows.csv").write_text("question,answer\nkeyless,refused\na,a\nb,b")
    done = ice(
        "eval", "looping.py:looping", "rows.csv", "--cluster", "local:1", "--budget-calls", 5
    )
    assert (done.returncode, done.stdout) == (1, ""), done.stderr
    assert "The budget of 5 model calls is spent" in done.stderr
    assert sum(request.method == "POST" for request in server.requests) == 5
    assert Path("tried").read_text() == "True"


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


async def test_a_port_that_accepts_and_never_answers_is_given_up_on(monkeypatch):
    monkeypatch.setattr("ice.evals._cluster.CONNECT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"tcp://127.0.0.1:{server.getsockname()[1]}"
        with pytest.raises(IceError, match=r"\. Give tcp://HOST:PORT, or local:N"):
            await evaluate("direct", [{"question": "Q"}], cluster=address)
