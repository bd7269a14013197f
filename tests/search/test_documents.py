import json
import os
import sys
from pathlib import Path

import pytest

from ice.errors import SearchError
from ice.search import Hit, retrieve
from tests.support.pdf_writer import PICTURE, line, pdf


@pytest.fixture(autouse=True)
def documents(isolated, monkeypatch):
    Path("docs").mkdir()
    Path("docs/birds.md").write_text(
        "# Birds\n\nOwls hunt at night.\n\n## Waders\nHerons eat\nfish.\n"
    )
    Path("docs/rivers.jsonl").write_text(json.dumps({"title": "Nile", "text": "It flows north."}))
    monkeypatch.setenv("ICE_SEARCH", "docs:docs")


async def test_a_hit_has_its_title_and_line():
    source = f"{Path('docs/birds.md')}:6"
    assert (await retrieve("What does a heron eat?"))[0] == Hit(
        "Birds > Waders", "Herons eat fish.", source
    )
    assert (await retrieve("nile"))[0].text == "It flows north."


@pytest.mark.parametrize("query", ['"owls', "owls AND NOT", "owls*", "title:owls (", "[bold]owls"])
async def test_query_syntax_is_only_text(query):
    assert (await retrieve(query))[0].text == "Owls hunt at night."


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
async def test_any_common_encoding_reads_the_same(encoding):
    Path("docs/CAFE.TXT").write_bytes("The café serves crêpes.\r\n".encode(encoding))
    assert (await retrieve("crepes"))[0].text == "The café serves crêpes."


async def test_only_changed_files_are_read_again():
    birds = Path("docs/birds.md")
    await retrieve("owls")
    stamp = birds.stat().st_mtime_ns
    birds.write_text(birds.read_text().replace("Owls", "Bats"))
    os.utime(birds, ns=(stamp, stamp))
    Path("docs/rivers.jsonl").unlink()
    assert [hit.text for hit in await retrieve("owls nile", 1)] == ["Owls hunt at night."]
    os.utime(birds, ns=(stamp, stamp + 10**9))
    assert (await retrieve("bats"))[0].text == "Bats hunt at night."


async def test_a_broken_line_or_missing_path_is_named(monkeypatch, caplog):
    Path("docs/rivers.jsonl").write_text('\n{"title": "Nile"}\n{"text": "The Nile is long."}')
    assert [hit.text for hit in await retrieve("nile")] == ["The Nile is long."]
    assert "rivers.jsonl has lines that were not read (1); line 2" in caplog.text
    monkeypatch.setenv("ICE_SEARCH", "docs:nowhere")
    with pytest.raises(SearchError, match="no documents at nowhere"):
        await retrieve("nile")


async def test_without_the_embedding_model_words_still_rank(monkeypatch, caplog, tmp_path):
    monkeypatch.setenv("ICE_EMBEDDING_MODEL", f"local:{tmp_path}")
    monkeypatch.setenv("ICE_RERANKER", "none")
    for _ in range(2):
        assert (await retrieve("owls"))[0].text == "Owls hunt at night."
    assert caplog.text.count("by words alone") == 1


async def test_a_pdf_is_cited_by_page_and_a_scan_is_left_out(caplog):
    pages = line("Moles dig tunnels.", 700), line("Otters swim in estuaries.", 700)
    Path("docs/mammals.PDF").write_bytes(pdf(*pages))
    Path("docs/scan.pdf").write_bytes(pdf(PICTURE))
    [hit] = await retrieve("otters")
    assert hit.text == "Otters swim in estuaries."
    assert hit.source == f"{Path('docs/mammals.PDF')}#page=2"
    assert "scan.pdf is scanned" in caplog.text


async def test_a_record_with_no_words_is_passed_over_and_an_array_is_named():
    Path("docs/rivers.jsonl").write_text('{"text": null}\n{"text": "The Nile flows north."}')
    assert [hit.text for hit in await retrieve("nile")] == ["The Nile flows north."]
    Path("docs/rivers.jsonl").write_text('[{"text": "The Nile"}]')
    with pytest.raises(SearchError, match="one whole object on each line"):
        await retrieve("nile", within="docs/rivers.jsonl")


async def test_half_an_emoji_does_not_stop_the_search():
    Path("docs/posts.jsonl").write_text(json.dumps({"title": "\ud83d", "text": "Moles \ud83d"}))
    assert [(hit.title, hit.text) for hit in await retrieve("moles")] == [("?", "Moles ?")]


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a file's name must be Unicode")
async def test_a_file_whose_name_is_not_utf8_is_searched():
    Path("docs", os.fsdecode(b"caf\xe9.md")).write_text("Moles dig.")
    assert await retrieve("moles") == [Hit("caf?", "Moles dig.", "docs/caf?.md:1")]


async def test_a_long_heading_and_a_long_paragraph_are_cut():
    Path("docs/long.md").write_text(
        f"# {'word ' * 999}\n" + "".join(f"Moles \t dig {n}.\n" for n in range(200))
    )
    hits = sorted(await retrieve("moles"), key=lambda hit: int(hit.source.split(":")[1]))
    assert [len(hit.title) for hit in hits] == [200] * 4
    assert " ".join(hit.text for hit in hits) == " ".join(f"Moles dig {n}." for n in range(200))
    assert [int(hit.source.split(":")[1]) - 2 for hit in hits] == [
        int(hit.text.split()[2][:-1]) for hit in hits
    ]


async def test_what_cannot_be_read_as_text_is_refused():
    Path("docs/wide.txt").write_bytes("Moles dig.".encode("utf-16-le"))
    with pytest.raises(SearchError, match=r"wide\.txt is not text. Save it as UTF-8"):
        await retrieve("moles", within="docs/wide.txt")
    os.truncate("docs/wide.txt", 256 * 2**20 + 1)
    with pytest.raises(SearchError, match="is over 256 MB"):
        await retrieve("moles", within="docs/wide.txt")


async def test_documents_with_no_text_are_not_taken_for_finding_nothing():
    Path("docs/birds.md").write_text("# Birds\n")
    Path("docs/rivers.jsonl").write_text("")
    with pytest.raises(SearchError, match="hold no text"):
        await retrieve("owls")
