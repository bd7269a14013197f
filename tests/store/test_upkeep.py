import asyncio
import json
from pathlib import Path

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings, strategies as st

from ice import evals
from ice._values import restore
from ice.errors import IceError
from ice.recipe import recipe
from ice.store import Store, export_runs, import_runs, prune
from ice.store._cache import Cache
from ice.trace import trace


@trace
async def echo(text, pause=0):
    await asyncio.sleep(pause)
    return text


async def varied(question):
    await asyncio.gather(echo("long\n" * 2000, 0.01), echo([{"n": "é" * 200}] * 40), echo(b"\0"))
    return await recipe.agent().complete(prompt=question)


def contents(store, run):
    calls = list(store.calls(run))
    order = store.connection.execute("SELECT id FROM calls WHERE run = ? ORDER BY seq", (run,))
    return (
        msgspec.structs.replace(store.run(run), process=None, imported=False),
        calls,
        order.fetchall(),
        [store.function(call.function) for call in calls],
    )


def evaluate(ice):
    Path("data.jsonl").write_text(
        '{"question": "a", "answer": "b"}\n{"question": "c", "answer": "d"}'
    )
    return ice.json("eval", "direct", "data.jsonl")


async def test_a_run_moves_without_loss_and_only_once(ice, store):
    run = await recipe.run(varied, question="Why?")
    await recipe.run(echo, text="not exported")
    Path("run.jsonl").write_text(ice("export", run.id[:8]).stdout)
    assert ice("import", "run.jsonl", "--traces", "other").stdout == "Imported 1 run.\n"
    assert (
        import_runs(Store("other"), "run.jsonl").added
        == import_runs(Store("traces"), "run.jsonl").added
        == []
    )
    with Store("other") as other:
        assert [(each.id, bool(each.imported)) for each in other.runs()] == [(run.id, True)]
        assert contents(other, run.id) == contents(store, run.id)
    assert not store.run(run.id).imported


def test_an_evaluation_and_its_runs_move_and_go_as_one(ice, store):
    evaluation = evaluate(ice)
    runs = {row["run"] for row in evaluation["rows"]}
    export_runs(store, [evaluation["id"]], "all.jsonl")
    found = import_runs(Store("other"), "all.jsonl")
    assert (set(found.runs), found.evaluations) == (runs, [evaluation["id"]])
    compared = ice.json("compare", "last", "last", "--traces", "other")
    assert compared["difference"]["mean"] == 0
    assert prune(store, keep=1).runs == []
    assert set(prune(store, keep=0).runs) == runs
    assert store.runs() == []


async def test_a_run_exported_unfinished_is_finished_by_a_later_export(store):
    async def main():
        export_runs(store, ["last"], "early.jsonl")

    run = await recipe.run(main)
    export_runs(store, ["last"], "late.jsonl")
    with Store("other") as other:
        for name, status in [("early", "died"), ("late", "ok"), ("early", "ok")]:
            import_runs(Store("other"), f"{name}.jsonl")
            assert other.run(run.id).status == status


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
async def test_an_export_survives_windows(store, encoding):
    run = await recipe.run(echo, text="é")
    export_runs(store, ["last"], path := Path("run.jsonl"))
    path.write_text(path.read_text() + "\n", encoding, newline="\r\n")
    assert import_runs(Store("other"), path).added == [run.id]


def test_a_damaged_export_adds_nothing(store):
    asyncio.run(recipe.run(echo, text="a"))
    export_runs(store, ["last"], "run.jsonl")
    data = Path("run.jsonl").read_bytes().strip()

    @given(st.integers(0, len(data) - 1), st.booleans())
    def check(place, truncated):
        rest = b"" if truncated else bytes([data[place] ^ 1]) + data[place + 1 :]
        Path("bad.jsonl").write_bytes(data[:place] + rest)
        with pytest.raises(IceError, match=r"bad\.jsonl"):
            import_runs(Store("other"), "bad.jsonl")
        assert not Path("other").exists()

    check()


async def test_export_overwrites_only_an_export(store):
    await recipe.run(echo, text="a")
    Path("notes.txt").write_text("mine")
    with pytest.raises(IceError, match="not an export"):
        export_runs(store, ["last"], "notes.txt")
    assert Path("notes.txt").read_text() == "mine"


async def test_prune_gives_space_back_and_keeps_what_is_shared(ice, store):
    shared = "shared\n" * 1000
    for number in range(5):
        await recipe.run(echo, text=shared + f"{number}\n" * 200_000)
    store.connection.execute("UPDATE runs SET ended = ended - 86400 * 3")
    last = await recipe.run(echo, text=shared + "the end")
    assert len(ice.json("prune", "--older-than", "2 days", "--keep", 2, "--dry-run")["runs"]) == 4
    assert len(store.runs()) == 6
    assert ice.json("prune", "--older-than", "2d")["freed_bytes"] > 2_000_000
    assert [run.result for run in store.runs()] == [last.result]
    assert Path("traces/ice.db").stat().st_size < 200_000


@pytest.mark.parametrize("flags", [(), ("--older-than", "6m"), ("--older-than", "30")])
def test_prune_does_not_guess(ice, flags):
    done = ice("prune", *flags)
    assert done.returncode == 2
    assert "30d" in done.stderr


async def test_prune_expires_the_cache(store):
    cache = Cache.of(store.folder)
    for key, seconds in {"expired": -1, "fresh": 3600, "lasting": float("inf")}.items():
        await cache.put(key, key, seconds)
    assert prune(store, keep=0).cache_entries == 1
    assert prune(store, older_than=1000).cache_entries == 0
    assert prune(store, older_than=0).cache_entries == 1
    assert (await cache.get("fresh"), await cache.get("lasting")) == ("fresh", None)


async def test_a_growing_conversation_is_stored_about_once(store):
    messages = []
    for turn in range(150):
        messages.append({"role": "user", "content": f"{turn:>200}"})
        value = [messages, "\n".join(message["content"] for message in messages)]
        await recipe.run(echo, text=value)
    assert store.run("last").result == value
    (stored,) = store.connection.execute("SELECT sum(length(text)) FROM texts").fetchone()
    assert stored < 5 * len(json.dumps(value))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)
@given(st.text(min_size=1), st.integers(30, 3000))
def test_long_texts_and_lists_read_back(store, text, times):
    value = {"text": text * times, "list": [text, {"$ice": text}, float("inf")] * (times // 10)}
    run = asyncio.run(recipe.run(echo, text=value))
    assert restore(store.run(run.id).args["text"]) == value


async def test_only_a_plain_file_is_exported_to_or_imported_from(ice):
    await recipe.run(echo, text="a")
    assert ice("export", "-o", "-").stdout == ice("export").stdout != ""
    for done in (ice("export", "-o", "."), ice("import", ".")):
        assert (done.returncode, done.stderr[:7], done.stderr.count("\n")) == (1, "Error: ", 1)


async def test_one_id_is_not_taken_for_a_list_of_prefixes(store):
    run = await recipe.run(echo, text="a")
    export_runs(store, run.id, "run.jsonl")
    assert import_runs(Store("other"), "run.jsonl").runs == [run.id]


async def test_a_terminal_without_a_character_still_gets_the_table(ice, monkeypatch):
    await recipe.run(echo, text="é")
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert r"\xe9" in ice("runs").stdout


async def test_an_evaluation_is_exported_by_its_name(store):
    done = await evals.evaluate(varied, [{"question": "Why?"}], name="baseline")
    export_runs(store, ["baseline"], "named.jsonl")
    assert import_runs(store, "named.jsonl").evaluations == [done.id]
