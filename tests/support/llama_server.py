"""A real llama.cpp server on loopback, with the smallest model."""

import functools

from tests.support.providers import KEY

TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"


@functools.cache
def _server():
    import xllamacpp

    from ice._models._llama import _parameters
    from ice._models._weights import find_weights

    return xllamacpp.Server(_parameters(find_weights(TINY).path, KEY))


def use_llama_server(monkeypatch):
    """Point `openai:` at it, and return its address. It lasts as long as the process."""
    url = _server().listening_address
    monkeypatch.setenv("ICE_MODEL", "openai:tiny")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{url}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    return url
