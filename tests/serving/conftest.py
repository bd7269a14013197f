import asyncio
import contextlib
from pathlib import Path

import httpx2
import pytest
import uvicorn

from ice._hosting import listen, url_of
from ice.recipe import recipe

RECIPES = '''
import asyncio, sys
from pathlib import Path
from typing import Annotated
from pydantic import Field
from ice.errors import UsageError
from ice.recipe import recipe
from ice.recipes import Answer
from ice.search import Hit

started, go = asyncio.Event(), asyncio.Event()

async def qa(
    question: str, times: Annotated[int, Field(le=3)] = 1, notes: Path | None = None, then=str.upper
) -> str:
    """Shout a question back."""
    if question == "wait":
        started.set()
        await go.wait()
    if question == "fail":
        raise KeyError("sk-a-secret-of-the-server")
    if question == "exit":
        sys.exit(3)
    if not question:
        raise UsageError("The question is empty.")
    if question == "sample":
        ask = recipe.agent().complete
        return [await ask(prompt="Say", temperature=1) for _ in range(times)]
    hits = [Hit("![Mill](x)", "It was built in 1902.", "mill.md:3")] * 2 * ("mill" in question)
    return Answer(then(question) * times, sources=hits)

async def converse(question: str, history: list[dict[str, str]] = []) -> list[str]:
    return [turn["content"] for turn in history] + [question]

async def read(question: str, notes: Path) -> str:
    return notes.read_text()
'''


@pytest.fixture
def recipes():
    """The module of the recipes that are served."""
    Path("served.py").write_text(RECIPES)
    return __import__(recipe.load("served.py:qa").__module__)


@pytest.fixture
async def serve():
    """Start a real server for an app, on this loop, and return a client that has the token."""
    async with contextlib.AsyncExitStack() as stack:

        async def start(app):
            listener = stack.enter_context(listen("127.0.0.1", 0))
            config = uvicorn.Config(app, log_config=None, lifespan="off", ws="none")
            server = uvicorn.Server(config)
            server.capture_signals = contextlib.nullcontext
            task = asyncio.create_task(server.serve([listener]))
            stack.push_async_callback(asyncio.wait, [task])
            stack.callback(setattr, server, "should_exit", True)
            client = httpx2.AsyncClient(
                base_url=url_of("127.0.0.1", listener),
                headers={"Authorization": "Bearer a-token-of-ours"},
                timeout=120,
                verify=False,
            )
            return await stack.enter_async_context(client)

        yield start
