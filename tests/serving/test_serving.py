import asyncio
import os
import re
import signal
import sys
import threading
from pathlib import Path

import httpx2
import mcp
import openai
import pytest
from fastapi import FastAPI
from mcp.client.streamable_http import streamable_http_client

from ice.errors import UsageError
from ice.recipe import recipe
from ice.replay import replay
from ice.serving import create_app
from ice.store import prune
from ice.teaching import labels
from ice.testing import scripted

TOKEN = "a-token-of-ours"


@pytest.fixture
async def client(recipes, serve):
    return await serve(create_app(recipes.qa, token=TOKEN))


def ask(client, question, **more):
    return client.post("/runs", json={"question": question, **more})


def chat_client(client):
    return openai.AsyncOpenAI(base_url=f"{client.base_url}/v1", api_key=TOKEN, http_client=client)


def turns(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]


async def until(condition):
    async with asyncio.timeout(120):
        while not condition():
            await asyncio.sleep(0.01)


async def test_a_request_is_a_stored_run_with_its_sources(client, store):
    reply = (await ask(client, "mill", times=2)).json()
    assert (reply["result"], reply["sources"][0]["source"]) == ("MILLMILL", "mill.md:3")
    assert store.run(reply["run"]).args == {"question": "mill", "times": 2}
    assert (await replay(reply["run"], strict=True)).result == "MILLMILL"
    assert len(prune(store, keep=0).runs) == 2
    assert store.run((await ask(client, "again")).json()["run"]).result == "AGAIN"


async def test_only_the_health_route_needs_no_token(client):
    for header in ("", "Bearer wrong-token", TOKEN):
        client.headers["Authorization"] = header
        for path in ("/runs", "/mcp", "/v1/chat/completions", "/openapi.json", "/runs/x/../health"):
            assert (await client.post(path, json={"question": "?"})).status_code == 401
    assert (await client.get("/health")).json() == {"status": "ok"}


async def test_a_client_sets_data_parameters_only(client):
    extras = [{"notes": "/x"}, {"then": "os:system"}, {"model": "fake"}, {"times": 4}]
    for more in [*extras, {"times": "x"}, {"question": None}]:
        reply = await client.post("/runs", json={"question": "?"} | more)
        assert reply.status_code == 422
        assert next(iter(more)) in reply.json()["error"]["message"]
    for body in (b"", b"[]", b"{", b"\xff", b"[" * 100_000, b'{"question": "\\ud800"}'):
        assert (await client.post("/runs", content=body)).status_code == 422
    assert not Path("traces").exists()
    described = (await client.get("/openapi.json")).json()
    arguments = described["components"]["schemas"]["Arguments"]
    assert ([*arguments["properties"]], arguments["required"]) == (
        ["question", "times"],
        ["question"],
    )
    assert described["info"]["description"] == "Shout a question back."


async def test_an_oversized_body_is_refused_whether_or_not_it_says_its_size(client):
    async def chunks():
        for _ in range(3):
            yield b" " * 1_000_000

    for body in (b" " * 2_000_001, chunks()):
        assert (await client.post("/runs", content=body)).status_code == 413


async def test_the_owner_gives_what_a_client_may_not(recipes, serve):
    with pytest.raises(UsageError, match="--arg notes=VALUE"):
        create_app(recipes.read, token=TOKEN)
    Path("notes.txt").write_text("1902")
    host = FastAPI()
    host.mount("/mill", create_app(recipes.read, token=TOKEN, args={"notes": "notes.txt"}))
    client = await serve(host)
    assert (await client.post("/mill/runs", json={"question": "?"})).json()["result"] == "1902"
    assert (await client.get("/mill/health", headers={"Authorization": ""})).status_code == 200


@pytest.mark.parametrize(("question", "status"), [("fail", 500), ("exit", 500), ("", 422)])
async def test_a_failure_has_its_run_and_nothing_of_the_server(question, status, client, store):
    reply = await ask(client, question)
    assert (reply.status_code, store.run(reply.json()["error"]["run"]).status) == (status, "error")
    assert not re.search("secret|Traceback|served.py", reply.text)


async def test_each_request_has_its_own_budget_and_samples(recipes, serve):
    with recipe.settings(budget_calls=2):
        app = create_app(recipes.qa, token=TOKEN)
    client = await serve(app)
    first, second, third = [await ask(client, "sample", times=times) for times in (2, 2, 3)]
    assert first.json()["result"] != second.json()["result"]
    assert third.status_code == 402


async def test_past_the_queue_is_429_and_a_disconnect_cancels(recipes, serve, store):
    client = await serve(create_app(recipes.qa, token=TOKEN, max_running=1, max_waiting=1))
    running = asyncio.create_task(ask(client, "wait"))
    await recipes.started.wait()
    others = [asyncio.create_task(ask(client, "next")) for _ in range(2)]
    [refused], [waiting] = await asyncio.wait(others, return_when=asyncio.FIRST_COMPLETED)
    assert (refused.result().status_code, refused.result().headers["Retry-After"]) == (429, "1")
    run = store.run("last")
    assert run.status == "running"
    running.cancel()
    assert (await waiting).json()["result"] == "NEXT"
    assert store.run(run.id).status == "cancelled"


async def test_a_cancelled_sync_recipe_keeps_its_place_until_its_thread_ends(serve, store):
    started, go = threading.Event(), threading.Event()

    def slow(question: str) -> str:
        started.set()
        go.wait(120)
        return question

    client = await serve(create_app(slow, token=TOKEN, max_running=1, max_waiting=1))
    left = asyncio.create_task(ask(client, "first"))
    await until(started.is_set)
    left.cancel()
    await until(lambda: store.run("last").status == "cancelled")
    others = [asyncio.create_task(ask(client, "next")) for _ in range(2)]
    await asyncio.wait(others, timeout=60, return_when=asyncio.FIRST_COMPLETED)
    runs = len(store.runs())
    go.set()
    statuses = sorted(reply.status_code for reply in await asyncio.gather(*others))
    assert (runs, statuses[-1]) == (1, 429)
    assert (await ask(client, "last")).json()["result"] == "last"


async def test_a_stream_is_kept_alive_while_a_sync_recipe_works(serve, monkeypatch):
    go = threading.Event()

    def slow(question: str) -> str:
        return "done" if go.wait(60) else "never kept alive"

    monkeypatch.setattr("ice.serving._chat.KEEP_ALIVE_SECONDS", 0.01)
    client = await serve(create_app(slow, token=TOKEN))
    body, lines = {"messages": turns("Well?"), "stream": True}, []
    async with client.stream("POST", "/v1/chat/completions", json=body) as reply:
        async for line in reply.aiter_lines():
            lines += line.splitlines()
            if lines.count(": working") == 3:
                go.set()
    assert '"content":"done"' in lines[-3]
    assert lines[-1] == "data: [DONE]"


async def test_feedback_is_a_label_and_needs_the_whole_id(client, store):
    run = (await ask(client, "who")).json()["run"]
    for name in ("last", run[:8], "0" * 16):
        assert (
            await client.post(f"/runs/{name}/feedback", json={"right": True})
        ).status_code == 404
    both = {"right": True, "result": "Ida"}
    assert (await client.post(f"/runs/{run}/feedback", json=both)).status_code == 422
    assert (await client.post(f"/runs/{run}/feedback", json={"result": "Ida"})).status_code == 204
    assert [(each.run, each.expected) for each in labels(store)] == [(run, "Ida")]
    assert (await client.get(f"/runs/{run}")).status_code == 404


async def test_the_openai_client_gets_answers_whole_and_streamed(client):
    gpt = chat_client(client)
    assert [model.id async for model in gpt.models.list()] == ["qa"]
    system = {"role": "system", "content": "Be brief."}
    parts = turns([{"type": "text", "text": "who"}])
    whole = await gpt.chat.completions.create(model="qa", messages=[system, *parts], temperature=1)
    assert (whole.choices[0].message.content, whole.id) == ("WHO", f"chatcmpl-{whole.run}")
    async with gpt.chat.completions.stream(
        model="qa", messages=turns("mill"), stream_options={"include_usage": True}
    ) as stream:
        streamed = await stream.get_final_completion()
    assert streamed.choices[0].message.content == "MILL\n\nSources:\n1. !\\[Mill\\](x): mill.md:3"
    assert streamed.usage.total_tokens == 0


async def test_a_chat_that_fails_says_so_and_is_not_retried(client, store):
    create = chat_client(client).chat.completions.create
    with pytest.raises(openai.InternalServerError, match="failed with KeyError"):
        await create(model="qa", messages=turns("fail"))
    assert len(store.runs(9)) == 1
    with pytest.raises(openai.APIError, match="failed with KeyError"):
        [chunk async for chunk in await create(model="qa", messages=turns("fail"), stream=True)]


async def test_leaving_a_stream_cancels_its_run(client, recipes, store):
    create = chat_client(client).chat.completions.create
    async with await create(model="qa", messages=turns("wait"), stream=True):
        await recipes.started.wait()
    await until(lambda: store.run("last").status == "cancelled")


async def test_a_follow_up_is_rewritten_within_the_run(recipes, serve):
    with scripted(rewrite="who built it in 1902"):
        client = await serve(create_app(recipes.qa, token=TOKEN))
        messages = turns("When was it built?", "1902", "By whom?")
        reply = await chat_client(client).chat.completions.create(model="qa", messages=messages)
        assert reply.choices[0].message.content == "WHO BUILT IT IN 1902"
        assert (await replay(reply.run, strict=True)).result == "WHO BUILT IT IN 1902"


async def test_a_recipe_that_takes_history_is_given_it_without_sources(recipes, serve):
    gpt = chat_client(await serve(create_app(recipes.converse, token=TOKEN)))
    messages = turns("When?", "1902\n\nSources:\n1. mill.md", "Who?")
    reply = await gpt.chat.completions.create(model="any", messages=messages)
    assert reply.result == ["When?", "1902", "Who?"]


async def check_tool(session):
    [tool] = (await session.list_tools()).tools
    assert (tool.name, [*tool.input_schema["properties"]]) == ("qa", ["question", "times"])
    done = await session.call_tool("qa", {"question": "who"})
    assert (done.content[0].text, done.structured_content["result"]) == ("WHO", "WHO")
    assert (await session.call_tool("qa", {"question": "who", "notes": "x"})).is_error


async def test_the_recipe_is_an_mcp_tool_over_http(client):
    transport = streamable_http_client(f"{client.base_url}/mcp", http_client=client)
    async with mcp.Client(transport) as session:
        await check_tool(session)


async def test_the_recipe_is_an_mcp_tool_over_stdio(recipes):
    Path("served.py").write_text(Path("served.py").read_text() + "print('Loaded.')")
    args = ["-m", "ice", "serve", "served.py:qa", "--stdio"]
    started = mcp.StdioServerParameters(command=sys.executable, args=args, env=dict(os.environ))
    async with mcp.Client(started) as session:
        await check_tool(session)


async def test_the_command_makes_a_token_and_sigterm_lets_a_request_finish(store):
    Path("slow.py").write_text(
        "import os, time\n"
        "def slow(question: str) -> str:\n"
        "    open('started', 'w').close()\n"
        "    while not os.path.exists('go'):\n"
        "        time.sleep(0.01)\n"
        "    return question\n"
    )
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "ice", "serve", "slow.py", "--port", "0"),
        stderr=asyncio.subprocess.PIPE,
    )
    try:
        url = re.search(r"http://127.0.0.1:\d+", (await child.stderr.readline()).decode())[0]
        token = (await child.stderr.readline()).decode().split()[-1]
        headers = {"Authorization": f"Bearer {token}"}
        async with httpx2.AsyncClient(base_url=url, headers=headers, timeout=120) as client:
            asking = asyncio.create_task(ask(client, "still there?"))
            await until(Path("started").exists)
            child.send_signal(signal.SIGTERM)
            await asyncio.sleep(0.3)
            Path("go").touch()
            assert (await asking).json()["result"] == "still there?"
        assert (await child.communicate(), child.returncode) == ((None, b""), 143)
    finally:
        if child.returncode is None:
            child.kill()
    assert store.run("last").status == "ok"


async def test_leaving_an_mcp_call_cancels_its_run(client, recipes, store):
    call = {"name": "qa", "arguments": {"question": "wait"}}
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    accept = {"Accept": "application/json, text/event-stream"}
    request = asyncio.create_task(client.post("/mcp", json=body, headers=accept))
    await recipes.started.wait()
    request.cancel()
    await until(lambda: store.run("last").status == "cancelled")
