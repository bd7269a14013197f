import sys

import pytest

from ice.agents import ToolCall
from ice.recipe import recipe
from ice.tools import ToolError, generate, mcp_tools
from tests.support.command import ROOT

SERVER = ROOT / "tests/support/mcp_server.py"


async def test_a_server_over_stdio(scripted, store, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not for the server")
    scripted.native_tools = True
    scripted.replies = [[ToolCall("1", "add", {"a": 2, "b": 3})], "Five."]
    with pytest.raises(KeyError):  # As it was raised, not in one of the SDK's groups.
        async with mcp_tools(sys.executable, SERVER, env={"COLOUR": "red"}) as tools:
            add, read, refuse, hang, download = tools
            assert await download() == "Downloaded.\nOwls hunt.\n[b.txt](repo://b.txt)"
            assert (add.id, add.description) == ("mcp:add", "Add two numbers.")
            assert add.parameters["required"] == ["a", "b"]
            assert (read.name, refuse.parameters) == ("env_read", None)
            assert await read(name="COLOUR") == "red"
            assert await read(name="OPENAI_API_KEY") == "unset"
            with pytest.raises(ToolError, match="a: 'two' is not of type 'integer'"):
                await add(a="two", b=3)
            with pytest.raises(ToolError, match="closed today"):
                await refuse()
            hang.timeout = 0.05
            with pytest.raises(ToolError, match="did not finish"):
                await hang()
            run = await recipe.run(generate, prompt="2 + 3?", tools=tools)
            raise KeyError
    [call] = [call for call in store.calls(run.id) if call.kind == "tool"]
    assert (call.name, call.args, call.result) == ("add", {"a": 2, "b": 3}, 5)
    assert scripted.chats[-1].messages[-1]["content"] == "5"
    with pytest.raises(ToolError, match="still open"):
        await add(a=1, b=1)


async def test_a_server_over_http(ice):
    port = ice.start(SERVER, "http").stdout.readline().strip()
    async with mcp_tools(f"http://127.0.0.1:{port}/mcp") as (add, *_):
        assert await add(a=20, b=22) == 42


async def test_a_server_that_does_not_connect(server):
    for command in [["./missing"], [sys.executable, "-c", "pass"], [server.url]]:
        with pytest.raises(ToolError, match="Could not connect to the MCP server"):
            async with mcp_tools(*command):
                pass


async def test_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    with pytest.raises(ValueError, match=r"\.\[mcp\]"):
        async with mcp_tools("server"):
            pass
