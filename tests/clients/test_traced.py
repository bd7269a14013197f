import asyncio
import contextlib
import contextvars
import json
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import anthropic
import openai
import pydantic
import pytest

from ice.clients import traced
from ice.errors import BudgetError, UsageError
from ice.evals import evaluate
from ice.recipe import recipe
from ice.replay import NewEffectError, fork, replay
from tests.support.model_apis import respond

KEY = "sk-a-key-that-must-not-be-stored"
ASK = {"model": "m", "messages": [{"role": "user", "content": "The capital of France?"}]}


class City(pydantic.BaseModel):
    name: str


def main(function):
    """Keep the tracer from taking this whole module for the recipe's."""
    function.__module__ = "a script"
    return function


@pytest.fixture
async def clients(server, monkeypatch):
    monkeypatch.setenv("ICE_PRICES", json.dumps({"m": {"input": 1e6, "output": 1e6}}))
    server.respond = respond
    at = {"base_url": server.url, "api_key": KEY, "max_retries": 0}
    with (
        openai.OpenAI(**at) as gpt,
        anthropic.Anthropic(**at) as claude,
        openai.OpenAI(**at) as raw,
    ):
        async with openai.AsyncOpenAI(**at) as agpt, anthropic.AsyncAnthropic(**at) as aclaude:
            yield SimpleNamespace(
                gpt=traced(gpt),
                claude=traced(claude),
                agpt=traced(agpt),
                aclaude=traced(aclaude),
                raw=raw,
            )


def said(completion):
    assert isinstance(completion, openai.types.chat.ChatCompletion)
    return completion.choices[0].message.content


def chat(c):
    return said(c.gpt.chat.completions.create(**ASK))


def chat_copy(c):
    return said(c.gpt.with_options(timeout=30).chat.completions.create(**ASK))


def chat_raw(c):
    return said(c.gpt.chat.completions.with_raw_response.create(**ASK).parse())


def chat_stream(c):
    stream = c.gpt.chat.completions.create(**ASK, stream=True)
    assert isinstance(stream, openai.Stream)
    return "".join(chunk.choices[0].delta.content for chunk in stream)


def chat_stream_helper(c):
    with c.gpt.chat.completions.stream(**ASK) as stream:
        return stream.get_final_completion().choices[0].message.content


def response(c):
    return c.gpt.responses.create(model="m", input="?").output_text


def response_stream(c):
    with c.gpt.responses.stream(model="m", input="?") as stream:
        return stream.get_final_response().output_text


def message(c):
    return c.claude.messages.create(**ASK, max_tokens=9).content[0].text


def message_stream(c):
    with c.claude.messages.stream(**ASK, max_tokens=9) as stream:
        return "".join(stream.text_stream)


async def async_chat(c):
    return said(await c.agpt.chat.completions.create(**ASK))


async def async_stream(c):
    stream = await c.agpt.chat.completions.create(**ASK, stream=True)
    return "".join([chunk.choices[0].delta.content async for chunk in stream])


async def async_message_stream(c):
    async with c.aclaude.messages.stream(**ASK, max_tokens=9) as stream:
        return await stream.get_final_text()


async def sync_client_on_the_loop(c):
    return chat_stream(c)


def recipe_of(way, clients):
    async def with_await():
        return await way(clients)

    return main(with_await if asyncio.iscoroutinefunction(way) else lambda: way(clients))


@pytest.mark.parametrize(
    "way",
    [
        *(chat, chat_copy, chat_raw, chat_stream, chat_stream_helper, response, response_stream),
        *(message, message_stream, async_chat, async_stream, async_message_stream),
        sync_client_on_the_loop,
    ],
)
async def test_a_request_is_recorded_replayed_and_forked(way, clients, server, store):
    function = recipe_of(way, clients)
    run = await recipe.run(function)
    [call] = [call for call in store.calls(run.id) if call.kind]
    assert (run.result, call.result["text"]) == ("Paris", "Paris")
    assert (call.input_tokens, call.output_tokens, store.run(run.id).cost) == (7, 2, 9)
    assert call.model in ("openai:m", "anthropic:m")
    assert KEY not in str(call)

    again = await replay(run.id, recipe=function, strict=True)
    forked = await fork(run.id, call.id, result="Lyon", recipe=function)
    assert (again.result, again.replayed, forked.result) == ("Paris", 1, "Lyon")
    assert len(server.requests) == 1


async def test_tools_parsed_replies_and_embeddings(clients, server):
    @main
    def work():
        gpt, tool = clients.gpt, {"type": "function", "function": {"name": "look"}}
        asked = gpt.chat.completions.create(**ASK, tools=[tool]).choices[0].message
        messages = [*ASK["messages"], asked]  # The SDK's own object goes back in.
        city = gpt.chat.completions.parse(model="m", messages=messages, response_format=City)
        vector = gpt.embeddings.create(model="m", input="a").data[0].embedding
        return asked.tool_calls[0].function.name, city.choices[0].message.parsed, vector

    run = await recipe.run(work)
    assert run.result == ("look", City(name="Paris"), [1.0, 0.0])
    assert (await replay(run.id, recipe=work, strict=True)).result == run.result
    assert len(server.requests) == 3


async def test_errors_are_the_sdks_own_in_a_replay_too_and_retries_are_kept(clients, server):
    error = {"error": {"message": "Slow down", "code": "slow"}}
    server.respond = lambda request: (429, error, {"retry-after-ms": "1"})

    @main
    def careful():
        try:
            clients.gpt.with_options(max_retries=1).chat.completions.create(**ASK)
        except openai.RateLimitError as error:
            return error.status_code, error.code

    run = await recipe.run(careful)
    again = await replay(run.id, recipe=careful, strict=True)
    assert run.result == again.result == (429, "slow")
    assert (len(server.requests), again.replayed) == (2, 1)


async def test_a_stream_from_a_server_that_cannot_count_has_no_known_cost(clients, server, store):
    refusal = 400, {"error": {"message": "Unknown field stream_options"}}
    server.respond = lambda got: refusal if "stream_options" in got.json else respond(got)
    run = await recipe.run(recipe_of(chat_stream, clients))
    assert (run.result, store.run(run.id).cost) == ("Paris", None)


@pytest.fixture
async def halting():
    """A server whose stream stops after one chunk, until it is told to go on."""
    go = asyncio.Event()

    async def serve(reader, writer):
        await reader.readuntil(b"}]")
        chunk = b'data: {"choices": [{"index": 0, "delta": {"content": "Pa"}}]}\n\n'
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n" + chunk)
        await go.wait()
        writer.write(chunk)
        await reader.read()
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", go


async def test_a_stream_arrives_as_it_is_written_and_can_be_left_early(clients, halting):
    (url, go), loop = halting, asyncio.get_running_loop()

    @main
    def first_words():
        create = clients.gpt.with_options(base_url=url).chat.completions.create
        with create(**ASK, stream=True) as stream:
            text = next(stream).choices[0].delta.content
            loop.call_soon_threadsafe(loop.call_later, 0.1, go.set)
            return text

    run = await recipe.run(first_words)
    assert run.result == (await replay(run.id, recipe=first_words, strict=True)).result == "Pa"


async def test_a_fork_whose_text_and_reply_disagree_is_refused(clients, store):
    run = await recipe.run(function := recipe_of(chat, clients))
    edited = store.call(run.id, 2).result | {"text": "Lyon"}
    with pytest.raises(UsageError, match="Give the text alone"):
        await fork(run.id, 2, result=edited, recipe=function)


async def test_outside_a_run_nothing_changes(clients, server):
    assert clients.gpt.chat.completions.create(**ASK)._request_id == "req_1"
    assert chat_stream(clients) == "Paris"
    assert "stream_options" not in server.requests[-1].json
    assert not Path("traces").exists()
    with pytest.raises(TypeError, match="OpenAI or Anthropic client"):
        traced(object())


@pytest.mark.parametrize("client", ["gpt", "raw"])
async def test_requests_are_budgeted_and_never_cached(client, clients, server):
    @main
    def greedy():
        for _ in range(5):
            getattr(clients, client).chat.completions.create(**ASK)

    with recipe.settings(budget_calls=2), pytest.raises(BudgetError):
        await recipe.run(greedy)
    assert len(server.requests) == 2


async def test_calls_from_a_thread_pool_are_part_of_the_run(clients, store):
    @main
    def fan_out():
        with ThreadPoolExecutor(3) as pool:
            return list(pool.map(chat, [clients] * 3))

    run = await recipe.run(fan_out)
    assert [call.parent for call in store.calls(run.id)] == [None, 1, 1, 1]
    assert (await replay(run.id, recipe=fan_out, strict=True)).replayed == 3


async def test_a_cancelled_sync_recipe_makes_no_more_requests(clients, server, store):
    asked, cancelled, ended = threading.Event(), threading.Event(), threading.Event()

    @main
    def stubborn():
        try:
            chat(clients)
            asked.set()
            cancelled.wait()
            chat(clients)
        finally:
            ended.set()

    task = asyncio.create_task(recipe.run(stubborn))
    await asyncio.to_thread(asked.wait)
    task.cancel()
    await asyncio.wait([task])
    cancelled.set()
    await asyncio.to_thread(ended.wait)
    assert (len(server.requests), store.run("last").status) == (1, "cancelled")


def by_sdk(clients, url):
    clients.raw.chat.completions.create(**ASK)


def by_urllib(clients, url):
    urllib.request.urlopen(f"{url}/chat/completions", json.dumps(ASK).encode()).close()


def by_a_bare_thread(clients, url):
    def quietly():
        with contextlib.suppress(NewEffectError):
            chat(clients)

    thread = threading.Thread(target=quietly)
    thread.start()
    thread.join()


@pytest.mark.parametrize("send", [by_sdk, by_urllib, by_a_bare_thread])
async def test_a_request_that_is_not_recorded_is_not_silent(send, clients, server, store, caplog):
    run = await recipe.run(function := main(lambda: send(clients, server.url)))
    assert store.run(run.id).cost is None
    assert "ice.clients.traced" in caplog.text
    with pytest.raises(NewEffectError):
        await replay(run.id, recipe=function, strict=True)
    assert len(server.requests) == 1
    assert (await replay(run.id, recipe=function)).executed == 1


async def test_tracing_the_module_reaches_a_client_that_a_library_makes(server, monkeypatch, store):
    for cls in (openai.OpenAI, openai.AsyncOpenAI):
        monkeypatch.setattr(cls, "request", cls.request, raising=False)  # So that it is put back.
    server.respond = respond
    Path("legacy.py").write_text(
        "import openai\nfrom ice.clients import traced\ntraced(openai)\n"
        "def capital(question):\n"
        f"    with openai.OpenAI(base_url='{server.url}', api_key='none') as client:\n"
        "        return client.responses.create(model='gpt-4o', input=question).output_text\n"
    )
    rows = [{"question": "France?", "answer": "Paris"}, {"question": "Peru?", "answer": "Lima"}]
    assert (await evaluate("legacy.py", rows)).score.mean == 0.5
    assert store.run("last").cost == pytest.approx((7 * 2.5 + 2 * 10) / 1e6)
    assert (await replay("last", strict=True)).replayed == 1
    assert len(server.requests) == 2


class ContextPool(ThreadPoolExecutor):
    """Carries the context itself, as LangChain's pool does."""

    def submit(self, function, *args):
        return super().submit(contextvars.copy_context().run, function, *args)


@pytest.mark.parametrize("kind", [ThreadPoolExecutor, ContextPool])
async def test_an_async_recipe_may_wait_for_a_thread_pool_without_awaiting(kind, clients, store):
    @main
    async def fan_out():
        pool = kind(3)
        try:
            return list(pool.map(chat, [clients] * 3, timeout=120))
        finally:
            pool.shutdown(wait=False)

    with recipe.settings(budget_cost=100):
        run = await recipe.run(fan_out)
    assert [call.parent for call in store.calls(run.id)] == [None, 1, 1, 1]
    assert (await replay(run.id, recipe=fan_out, strict=True)).replayed == 3


async def test_threads_that_are_awaited_keep_to_a_budget_on_cost(clients, server):
    @main
    async def fan_out():
        calls = (asyncio.to_thread(chat, clients) for _ in range(4))
        await asyncio.gather(*calls, return_exceptions=True)

    with recipe.settings(budget_cost=5):
        await recipe.run(fan_out)
    assert len(server.requests) == 1


async def test_a_shared_pool_does_not_charge_a_run_for_the_work_of_others(clients, store):
    started, done = threading.Event(), threading.Event()

    @main
    def first():
        pool.submit(started.set)
        done.wait()

    with ThreadPoolExecutor(1) as pool:
        run = asyncio.create_task(recipe.run(first))
        await asyncio.to_thread(started.wait)
        await asyncio.wrap_future(pool.submit(by_sdk, clients, None))
        done.set()
    assert store.run((await run).id).cost == 0
