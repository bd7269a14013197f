import asyncio
import json
import multiprocessing
import sys
from pathlib import Path

import pytest

from ice.errors import UsageError
from ice.recipe import recipe
from ice.search import Hit, register_search, retrieve, searches
from ice.tools import Index

TEXTS = [
    "Berlin is well known for its museums, which many people visit.",
    "Die deutsche Hauptstadt hat 3,7 Millionen Einwohner.",
    "图书馆每周一闭馆，其余时间上午九点开门。",
]


async def shelf(query, limit):
    return [Hit("", text, f"shelf:{number}") for number, text in enumerate(TEXTS)]


async def look(question: str) -> str:
    return (await retrieve(question, 1))[0].text


@pytest.fixture(autouse=True)
def own_search(isolated, monkeypatch):
    register_search("shelf", shelf)
    monkeypatch.setenv("ICE_SEARCH", "shelf")


async def test_a_search_of_ones_own_counts_as_documents():
    assert searches() == "documents"
    assert [(hit.text, hit.score) for hit in await retrieve("x", 2)] == [
        *((TEXTS[0], 1), (TEXTS[1], 0.5))
    ]
    with pytest.raises(UsageError, match="cannot be named"):
        register_search("docs", shelf)


async def test_without_the_reranker_the_first_order_stands(caplog, tmp_path):
    with recipe.settings(reranker=f"local:{tmp_path}"):
        assert [await look("x"), await look("y")] == [TEXTS[0]] * 2
    assert caplog.text.count("not reranked") == 1


async def test_a_hub_that_is_down_is_asked_once_and_the_search_goes_on(server, monkeypatch, caplog):
    monkeypatch.setattr("huggingface_hub.hf_api.api.endpoint", server.url)
    server.respond = lambda request: (503, {})
    with recipe.settings(reranker="local:nobody/reranker"):
        assert await look("x") == TEXTS[0]
    assert len(server.requests) == 1
    assert "--reranker none" in caplog.text


@pytest.mark.model
async def test_reranking_is_a_call_of_its_own(store):
    with recipe.settings(reranker="local"):
        run = await recipe.run(look, question="How many people live in the German capital?")
    assert run.result == TEXTS[1]
    _, first, second = store.calls(run.id)
    assert (first.name, second.name, first.parent) == ("retrieve", "rerank", second.parent)


@pytest.mark.model
async def test_the_default_models_find_a_passage_in_another_language():
    Path("a.jsonl").write_text("\n".join(json.dumps({"text": text}) for text in TEXTS))
    with recipe.settings(embedding_model="local"):
        best, *others = await retrieve("On which day is the library closed?", within="a.jsonl")
        actions = Index({"continue": ["One more thing."], "stop": ["Thanks for your help."]})
        assert (await actions("Thanks, that's all"))[0] == "stop"
    assert best.text == TEXTS[2]
    assert best.score > 0.1 > max(hit.score for hit in others)


@pytest.mark.model
@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_can_search_with_an_onnx_embedder(monkeypatch):
    Path("a.txt").write_text("# One\n\nOwls hunt.\n\n# Two\n\nTrains are late.")
    monkeypatch.setenv("ICE_SEARCH", "docs:a.txt")
    monkeypatch.setenv("ICE_EMBEDDING_MODEL", "local:Xenova/all-MiniLM-L6-v2")
    monkeypatch.setenv("ICE_RERANKER", "none")

    def work():
        assert asyncio.run(look("railway delays")) == "Trains are late."

    work()
    child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    child.start()
    child.join(300)
    assert child.exitcode == 0
