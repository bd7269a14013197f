import pytest

from ice.errors import SearchError
from ice.search import _ddgs, retrieve


async def test_with_no_network_a_search_fails(server, monkeypatch):
    server.respond = lambda request: None
    monkeypatch.setenv("DDGS_PROXY", server.url)
    monkeypatch.setenv("ICE_SEARCH", "ddgs")
    with pytest.raises(SearchError, match="Check the network") as raised:
        await retrieve("owls")
    assert server.requests
    assert not raised.value.fatal


async def test_engines_that_fail_lose_no_hits_and_grokipedia_is_not_asked(monkeypatch):
    from ddgs.engines import ENGINES
    from ddgs.results import TextResult

    def search(engine, query, **options):
        if engine.name not in ("grokipedia", "mojeek"):
            raise TimeoutError("timed out")
        return [TextResult(title="Owls", href=f"https://{engine.name}.example", body="Owls hunt.")]

    for engine in ENGINES["text"].values():
        monkeypatch.setattr(engine, "search", search)
    monkeypatch.setenv("ICE_SEARCH", "ddgs")
    assert [hit.source for hit in await retrieve("owls")] == ["https://mojeek.example"]
    assert len(ENGINES["text"]) * _ddgs._ENGINE_SECONDS < _ddgs._TOTAL_SECONDS
