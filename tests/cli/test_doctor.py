from tests.support.providers import KEY, OpenAI
from tests.support.search_services import searxng


def test_doctor_shows_sources_and_cures(ice, server, monkeypatch):
    OpenAI().attach(server, monkeypatch)
    done = ice("doctor", "--embedding-model", "fake")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "openai:gpt-6-luna  (environment)" in done.stdout and "fake  (flag)" in done.stdout
    assert "top_logprobs" in done.stdout and KEY not in done.stdout
    assert "search_chosen" not in done.stdout
    monkeypatch.setenv("OPENAI_API_KEY", "wrong")
    done = ice("doctor", "--embedding-model", "fake")
    assert done.returncode == 1 and "Check OPENAI_API_KEY" in done.stdout


def test_a_search_that_finds_nothing_is_sound_and_a_blocked_one_is_not(ice, server):
    server.respond = searxng
    assert ice("doctor", "--search", f"searxng:{server.url}").returncode == 0
    server.respond = lambda request: (403, b"Forbidden")
    done = ice("doctor", "--search", f"searxng:{server.url}")
    assert done.returncode == 1 and "search.formats" in done.stdout
