import pytest

from ice.errors import SearchError
from ice.search import retrieve


async def test_with_no_network_a_search_fails(server, monkeypatch):
    server.respond = lambda request: None
    monkeypatch.setenv("DDGS_PROXY", server.url)
    monkeypatch.setenv("ICE_SEARCH", "ddgs")
    with pytest.raises(SearchError, match="Check the network") as raised:
        await retrieve("owls")
    assert server.requests
    assert not raised.value.fatal
