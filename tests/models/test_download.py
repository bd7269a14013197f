"""Downloads, from a loopback stand-in for the hub."""

import pytest

from ice._models._weights import find_weights

ASK = """
import asyncio
from ice.recipe import recipe
print(asyncio.run(recipe.agent("local").complete(prompt="one, two, three, four,", stop=",")))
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
    assert first.stdout == "five\n"
    assert "ggml-org/SmolLM3-3B-GGUF (0.14 GB), once. For a smaller model" in first.stderr
    server.requests.clear()
    assert ice.python("-c", ASK.replace("one, ", "")).stdout == "five\n"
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
