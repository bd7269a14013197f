import asyncio
import json
import os
import sys
from pathlib import Path

import pytest

from ice._models import NO_USAGE, Embeddings
from ice.search import build_index, fingerprint, retrieve, whole_index

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs links and modes")


class Killed(Exception):
    pass


class Embedder:
    """Knows that a nocturnal bird is an owl."""

    def __init__(self):
        self.name, self.texts = "first", []

    async def identity(self):
        return self.name

    async def embed(self, texts):
        self.texts += texts
        await asyncio.sleep(0)
        return Embeddings([[1, "Owls" in t or "nocturnal" in t] for t in texts], NO_USAGE)


@pytest.fixture(autouse=True)
def documents(isolated, monkeypatch):
    Path("docs").mkdir()
    Path("docs/birds.md").write_text("Owls hunt.")
    monkeypatch.setenv("ICE_SEARCH", "docs:docs")


@pytest.fixture
def embedder(monkeypatch):
    made = Embedder()
    for module in ("_ranking", "_building"):
        monkeypatch.setattr(f"ice.search.{module}.load_embedder", lambda name: made)
    monkeypatch.setenv("ICE_EMBEDDING_MODEL", "local")
    monkeypatch.setenv("ICE_RERANKER", "none")
    return made


def write_records(count):
    lines = (json.dumps({"text": f"record r{number}"}) for number in range(count))
    Path("docs/a.jsonl").write_text("\n".join(lines))


async def build(kill_at=None):
    def progress(unit, done, total):
        if unit == kill_at:
            raise Killed

    return await build_index("docs", progress)


async def test_meaning_covers_the_whole_collection_and_embeds_it_once(embedder):
    write_records(300)
    found = await asyncio.gather(*(retrieve("nocturnal", 1) for _ in range(8)))
    assert {hit.text for [hit] in found} == {"Owls hunt."}
    assert len(embedder.texts) == 301 + 8


async def test_an_edit_costs_its_own_passages_and_another_embedder_all(embedder):
    write_records(40)
    assert (await build()).embedded == 41
    write_records(42)
    renewed = await build()
    assert (renewed.read, renewed.embedded, renewed.passages) == (1, 2, 43)
    embedder.name = "second"
    assert (await build()).embedded == 43


async def test_indexing_goes_on_where_it_was_stopped(embedder):
    write_records(1100)
    for stage in ("files", "passages"):
        with pytest.raises(Killed):
            await build(kill_at=stage)
    assert (await build()).passages == len(embedder.texts) == 1101


async def test_a_first_search_answers_from_what_is_ready(embedder, monkeypatch, caplog):
    for patience in ("FIRST_SECONDS", "LATER_SECONDS"):
        monkeypatch.setattr(f"ice.search._collection.{patience}", 0)
    write_records(2100)
    assert (await retrieve("r7"))[0].text == "record r7"
    assert "searched what is ready" in caplog.text
    assert "`ice index docs`" in caplog.text
    assert "record r1500" in [hit.text for hit in await retrieve("r1500")]


async def test_a_search_can_wait_for_the_whole_index(embedder, monkeypatch):
    monkeypatch.setattr("ice.search._collection.FIRST_SECONDS", 0)
    write_records(1100)
    with whole_index():
        assert (await retrieve("nocturnal"))[0].text == "Owls hunt."
    assert len(embedder.texts) == 1102


async def test_a_search_runs_while_another_process_embeds(embedder):
    write_records(100)
    embed, begun, searched = embedder.embed, asyncio.Event(), asyncio.Event()

    async def slowly(texts):
        if len(texts) > 1:
            begun.set()
            await searched.wait()
        return await embed(texts)

    embedder.embed = slowly
    building = asyncio.create_task(build())
    await begun.wait()
    assert (await retrieve("r99"))[0].text == "record r99"
    searched.set()
    assert (await building).passages == 101


async def test_files_that_were_not_read_are_counted_and_named_once(caplog):
    for name in ("old.doc", "cut.docx", "logo.png", "~$cut.docx"):
        Path("docs", name).write_text("PK")
    for _ in range(2):
        assert await retrieve("owls")
    [warning] = caplog.messages
    assert "not in full: 3 files" in warning
    assert "cut.docx is damaged" in warning
    assert "old.doc is of a type that is not read" in warning


async def test_a_file_that_goes_while_others_are_read_fails_nothing():
    write_records(1100)
    indexed = await build_index("docs", lambda *_: Path("docs/birds.md").unlink(missing_ok=True))
    assert indexed.passages == 1100
    assert await retrieve("owls") == []


@posix
async def test_links_are_followed_once_and_a_pipe_is_not_opened():
    Path("shared").mkdir()
    Path("shared/fish.txt").write_text("Zebrafish swim.")
    for link, target in {"a": "../shared", "b": "../shared", "loop": ".", "self": "self"}.items():
        Path("docs", link).symlink_to(target)
    os.mkfifo("docs/pipe.txt")
    assert (await build()).passages == 2
    assert (await retrieve("zebrafish"))[0].text == "Zebrafish swim."


@posix
async def test_the_index_is_private_and_holds_no_key(monkeypatch):
    monkeypatch.setenv("TAVILY_API_KEY", key := "tvly9f8e7d6c5b4a39281706")
    Path("docs/birds.md").write_text(f"Owls use {key} daily.")
    assert key not in (await retrieve("owls"))[0].text
    for file in Path("traces/indexes").iterdir():
        assert key[:-2].encode() not in file.read_bytes()
        assert not file.stat().st_mode & 0o077


def test_the_fingerprint_changes_with_a_document():
    before = fingerprint()
    assert fingerprint() == before
    Path("docs/birds.md").write_text("Owls sleep by day.")
    assert fingerprint() != before


def test_the_command_names_what_it_left_out(ice):
    Path("docs/logo.png").write_text("")
    done = ice("index", "docs")
    assert done.stdout.startswith("The index has 1 passage from 1 file. Read 1 file")
    assert "logo.png is of a type that is not read" in done.stderr


def test_commands_agree_on_what_was_not_read_and_only_the_first_search_says_it(ice):
    def ask():
        return ice("run", "search", "--question", "Owls?", "--search", "docs:docs").stderr

    for name in ("logo.png", "old.doc"):
        Path("docs", name).write_text("")
    said = "Not read, or not in full: 2 files."
    assert said in ask()
    assert "Not read" not in ask()
    assert said in ice("index", "docs").stderr
