"""Downloads, from a loopback stand-in for the hub."""

import json
from pathlib import Path

import pytest

from ice._models._weights import find_weights
from ice._values import digest

ASK = """
import asyncio
from ice.recipe import recipe
print(asyncio.run(recipe.agent("local").complete(prompt="1, 2, 3, 4, 5,", stop=",")))
"""


@pytest.fixture
def empty_cache(server, monkeypatch, tmp_path):
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_ENDPOINT", server.url)


@pytest.fixture(scope="module")
def gguf():
    return find_weights("HuggingFaceTB/SmolLM2-135M-Instruct").path.read_bytes()


@pytest.mark.model
def test_the_default_is_downloaded_once_and_then_works_offline(gguf, empty_cache, server, ice):
    def respond(request):
        if "/tree/" in request.path:
            names = ("SmolLM3-Q8_0.gguf", "SmolLM3-Q4_K_M.gguf")
            return 200, [{"type": "file", "path": n, "size": len(gguf), "oid": "0"} for n in names]
        if request.path.endswith("/SmolLM3-Q4_K_M.gguf"):
            return 200, gguf, {"ETag": '"abc"', "X-Repo-Commit": "0" * 40}
        return 404, b""

    server.respond = respond
    first = ice.python("-c", ASK)
    assert first.stdout == "6\n"
    assert "ggml-org/SmolLM3-3B-GGUF (0.14 GB), once. For a smaller model" in first.stderr
    server.requests.clear()
    assert ice.python("-c", ASK.replace("1, ", "")).stdout == "6\n"
    assert server.requests == []


@pytest.mark.parametrize(
    ("status", "message"), [(403, "SmolLM2-360M"), (400, "Could not download")]
)
def test_a_failed_download_is_a_message_and_a_failed_run(
    empty_cache, server, ice, store, status, message
):
    server.respond = lambda request: (status, b"")
    done = ice("ask", "Why?", "--model", "local")
    assert (done.returncode, store.run("last").status) == (1, "error")
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_a_model_too_large_is_refused_and_an_earlier_default_is_not_used(empty_cache, server, ice):
    notes = Path("hub/assets/ice-recipes")
    notes.mkdir(parents=True)
    (notes / f"{digest('')}.json").write_text(json.dumps({"source": "small", "path": __file__}))
    listing = [{"type": "file", "path": "SmolLM3-Q4_K_M.gguf", "size": 10**15, "oid": "0"}]
    server.respond = lambda request: (200, listing) if "/tree/" in request.path else (404, b"")
    said = ice.python("-c", ASK).stderr
    assert "GB of memory" in said and "SmolLM2-360M" in said
    assert not any("/resolve/" in request.path for request in server.requests)


def test_a_missing_system_library_is_named_before_any_download(empty_cache, server, ice):
    Path("xllamacpp.py").write_text("raise ImportError('libgomp.so.1: cannot open it')")
    assert "engine does not load: libgomp.so.1" in ice.python("-c", ASK).stderr
    assert server.requests == []
