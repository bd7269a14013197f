"""What each released format stored still opens, whole."""

import json
import shutil
from pathlib import Path

import pytest

from ice.evals import blame
from ice.recipe import recipe
from ice.replay import replay
from ice.store import Store, import_runs
from ice.store._database import VERSION
from tests.store.formats import sample

SCHEMA = "SELECT type, name, sql FROM sqlite_master ORDER BY name"


@pytest.fixture(
    params=sorted(int(p.name) for p in Path(__file__).with_name("formats").glob("[0-9]*"))
)
def released(request):
    """Put that format's store in `traces`, and give what its release read from it."""
    shutil.copytree(Path(__file__).with_name("formats") / str(request.param), "traces")
    return json.loads(Path("traces/contents.json").read_text())


def assert_whole(store, released, but=()):
    """A later release may read more fields, but none differently."""
    found = json.loads(json.dumps(sample.contents(store)))
    for kind, records in released.items():
        for now, then in zip(found[kind], records, strict=True):
            kept = then.keys() - set(but)
            assert {key: now[key] for key in kept} == {key: then[key] for key in kept}


def test_every_record_reads_as_it_did(released, store):
    assert_whole(store, released)
    assert {run.status for run in store.runs()} == {"ok", "error", "cancelled", "died"}


def test_its_export_imports(released, store):
    export = Path("traces").rename("old") / "export.jsonl"
    import_runs(store, export)
    assert_whole(store, released, but=["imported", "process"])


async def test_its_schema_becomes_that_of_a_new_store(released, store):
    with recipe.settings(traces="new"), Store() as new:
        await recipe.run(sample.colour, text="Sky")
        old = store.connection.execute(SCHEMA).fetchall()
        assert old == new.connection.execute(SCHEMA).fetchall()


@pytest.mark.parametrize("released", [VERSION], indirect=True)
def test_the_newest_has_a_row_in_every_table(released, store):
    tables = [name for kind, name, _ in store.connection.execute(SCHEMA) if kind == "table"]
    assert "calls" in tables
    for table in tables:
        assert store.connection.execute(f"SELECT 1 FROM {table}").fetchone(), table


async def test_its_runs_and_forks_replay_with_nothing_executed(released):
    runs = [run for run in released["runs"] if run["name"] == "every_effect"]
    assert len(runs) == 3
    for run in runs:
        again = await replay(run["id"], recipe=sample.every_effect, strict=True)
        assert (again.result, again.executed) == (run["result"], 0)


@pytest.mark.parametrize("released", [2], indirect=True)
async def test_its_steps_and_objects_replay_with_nothing_executed(released):
    [run] = [run for run in released["runs"] if run["name"] == "steps"]
    again = await replay(run["id"], recipe=sample.steps, strict=True)
    assert (again.result, again.executed) == (run["result"], 0)


async def test_every_fork_of_its_blame_still_counts(released):
    forks = [run for run in released["runs"] if run["fork"] and run["name"] == "colour"]
    found = await blame("last", limit=0)
    assert found.fixed == released["evaluations"][0]["wrong"] > 0
    assert found.forks_done == len(forks)


async def test_its_soul_goes_on(released):
    async with sample.porter(now=100) as soul:
        await soul.idle()
    heard = [entry.content for entry in soul.step if entry.role == "user"]
    assert heard[:2] == ['User said: "Hello"', 'User said: "Anyone there?"']
    assert soul.soul_memory == {"guests": 3}  # The third is the event that was pending.
