import asyncio
import logging
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest

from ice.errors import SearchError
from ice.recipe import recipe
from ice.search import retrieve
from tests.support.search_services import KEY, SERVICES

OWL = [("Owl", "Owls hunt.")]


@pytest.fixture(autouse=True)
def attached(isolated, service, server, monkeypatch):
    monkeypatch.setattr("ice._requests.FIRST_WAIT", 0.001)
    monkeypatch.setenv("ICE_SEARCH", service)
    monkeypatch.setenv(f"{service.upper()}_BASE_URL", server.url)
    monkeypatch.setenv(f"{service.upper()}_API_KEY", KEY)
    server.respond = SERVICES[service]


async def find(query="owls", limit=5):
    return [(hit.title, hit.text) for hit in await retrieve(query, limit)]


@pytest.mark.parametrize("service", SERVICES)
async def test_only_a_search_that_finds_something_is_cached(server):
    assert [await find("emus"), await find("emus"), await find(), await find()] == [
        [],
        [],
        OWL,
        OWL,
    ]
    assert len(server.requests) == 3


@pytest.mark.parametrize("service", SERVICES)
async def test_a_long_question_is_fitted_to_the_service(server):
    padding = " ".join(f"word{number}" for number in range(150))
    assert await find(f'Do "owls" hunt & {padding}?', limit=1000) == OWL


@pytest.mark.parametrize("service", SERVICES)
async def test_a_passing_fault_is_retried(server, service):
    faults = [None, (429, b"<html>", {"Retry-After": "0"})]
    server.respond = lambda request: faults.pop() if faults else SERVICES[service](request)
    assert await find() == OWL


@pytest.mark.parametrize(
    ("service", "reply", "message", "fatal"),
    [
        *((name, (429, b"<html>", {"Retry-After": "600"}), "blocked", False) for name in SERVICES),
        *((name, (200, b"<html>Sign in</html>"), "sent a page", False) for name in SERVICES),
        *((name, (200, {}), "failed|refused", False) for name in SERVICES),
        *((name, None, "could not be reached", False) for name in SERVICES),
        ("wikipedia", (403, b"Forbidden"), "blocked.*ICE_CONTACT", False),
        ("wikipedia", (200, {"error": {"code": "ratelimited"}}), "ratelimited", False),
        ("serpapi", (401, {"error": f"Invalid API key {KEY}"}), "SERPAPI_API_KEY", True),
        ("serpapi", (429, {"error": "You have run out of searches."}), "no searches left", True),
        ("serpapi", (200, {"search_metadata": {"status": "Error"}, "error": KEY}), "failed", False),
        ("tavily", (401, {"detail": {"error": "Unauthorized"}}), "TAVILY_API_KEY", True),
        ("tavily", (400, {"detail": {"error": "Bad query"}}), "Bad query", False),
        ("tavily", (432, {"detail": {"error": "Limit"}}), "plan's limit", True),
        ("tavily", (433, {"detail": {"error": "Limit"}}), "plan's limit", True),
        ("searxng", (403, b"Forbidden"), "search.formats", True),
        ("searxng", (200, {"results": [], "unresponsive_engines": [["a", "b"]]}), "blocked", False),
    ],
)
async def test_a_failure_is_named_and_is_never_taken_for_nothing_found(
    server, caplog, service, reply, message, fatal
):
    caplog.set_level(logging.INFO)
    server.respond = lambda request: reply
    with pytest.raises(SearchError, match=message) as raised:
        await recipe.run(find)
    assert raised.value.fatal == fatal
    server.respond = SERVICES[service]
    assert await find() == OWL
    assert KEY not in f"{raised.value} {caplog.text}"
    assert not any(KEY.encode() in file.read_bytes() for file in Path("traces").glob("*.db*"))


@pytest.mark.parametrize("service", ["wikipedia"])
async def test_wikipedia_is_told_whom_to_contact(server, monkeypatch):
    monkeypatch.setenv("ICE_CONTACT", "me@example.org")
    await find()
    assert server.requests[0].headers["user-agent"].endswith("(me@example.org)")


def query_sent(server, name):
    return dict(parse_qsl(urlsplit(server.requests[0].path).query))[name]


@pytest.mark.parametrize("service", ["wikipedia"])
@pytest.mark.parametrize(
    ("question", "sent"),
    [
        ("भारत की राजधानी क्या है?", "भारत की राजधानी क्या है"),
        ("Who founded AT&T?", "founded at&t"),
        ("Who created C++ (and .NET), in 1.5 years?", "created c++ net 1.5 years"),
        ('intitle:"owl*" -barn', "intitle owl barn"),
    ],
)
async def test_wikipedia_gets_the_words_as_typed(server, question, sent):
    await find(question)
    assert query_sent(server, "srsearch") == sent


@pytest.mark.parametrize("service", ["wikipedia"])
async def test_wikipedias_limit_by_the_minute_is_waited_for(server, monkeypatch):
    waits, faults, sleep = [], [(429, b"", {"Retry-After": "39"})], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: waits.append(seconds) or sleep(0))
    server.respond = lambda request: faults.pop() if faults else SERVICES["wikipedia"](request)
    assert await find() == OWL and 39 in waits


@pytest.mark.parametrize("service", ["searxng"])
async def test_searxng_is_given_no_commands(server):
    await find("!images primes <100")
    assert query_sent(server, "q") == "images primes < 100"


@pytest.mark.parametrize("service", ["serpapi"])
async def test_googles_own_answers_are_hits_and_no_filter_stays_on_the_log(server):
    box = {"type": "calculator_result", "problem": "6 x 7 =", "result": "42"}
    graph = {"title": "Owl", "description": "Owls hunt."}
    server.respond = lambda request: (200, {"answer_box": box, "knowledge_graph": graph})
    assert await find() == [("6 x 7 =", "42"), *OWL]
    assert not logging.getLogger("httpx2").filters


@pytest.mark.parametrize("service", ["wikipedia"])
async def test_the_web_is_reranked_only_on_request(store, tmp_path):
    async def calls(**chosen):
        with recipe.settings(embedding_model="local", **chosen):
            return [call.name for call in store.calls((await recipe.run(find)).id)]

    assert "rerank" not in await calls()
    assert "rerank" in await calls(reranker=f"local:{tmp_path}")
