import logging

import pytest

from ice.errors import SearchError
from ice.search import retrieve

KEY = "made-up-search-key-0123"
PAGE = {"title": "Owl", "snippet": "Owls hunt.", "content": "Owls hunt.", "url": "u", "link": "u"}
BODIES = {
    "wikipedia": lambda pages: {"query": {"search": pages}},
    "serpapi": lambda pages: (
        {"search_metadata": {"status": "Success"}}
        | ({"organic_results": pages} if pages else {"error": "No results."})
    ),
    "tavily": lambda pages: {"results": pages},
    "searxng": lambda pages: {"results": pages},
}


@pytest.mark.parametrize("service", BODIES)
async def test_blocked_empty_and_found_differ_and_only_found_is_cached(
    server, monkeypatch, caplog, service
):
    caplog.set_level(logging.INFO)
    monkeypatch.setenv("ICE_SEARCH", service)
    monkeypatch.setenv(f"{service.upper()}_BASE_URL", server.url)
    monkeypatch.setenv(f"{service.upper()}_API_KEY", KEY)
    server.respond = lambda request: (429, b"<html>", {"Retry-After": "600"})
    with pytest.raises(SearchError, match="blocked") as raised:
        await retrieve("owls")
    server.respond = lambda request: (200, BODIES[service]([]))
    assert await retrieve("owls") == []
    server.respond = lambda request: (200, BODIES[service]([PAGE]))
    for _ in range(2):
        assert [(hit.title, hit.text) for hit in await retrieve("owls")] == [("Owl", "Owls hunt.")]
    assert len(server.requests) == 3
    assert KEY not in f"{raised.value} {caplog.text}"
