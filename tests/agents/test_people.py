import asyncio
import io
import signal
import subprocess
import time

import pytest

from ice.agents import NoAnswerError, NotApprovedException
from ice.recipe import recipe


@pytest.fixture
def typing(monkeypatch):
    def use(mode, *lines):
        monkeypatch.setenv("ICE_MODE", mode)
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{line}\n" for line in lines)))

    return use


async def test_parallel_questions_take_turns_and_the_end_of_input_is_an_error(typing):
    typing("human", "Paris", "maybe", "NO", "x", "7", "80%", "next")
    agent = recipe.agent()
    text, (found, _), reply, chance, tokens = await asyncio.gather(
        agent.complete(prompt="Capital?"),
        agent.classify(prompt="Safe?", choices=(" Yes", " No")),
        agent.chat(messages=[{"role": "user", "content": "Number?"}], returns=int),
        agent.relevance(context="Owls hunt.", question="Who hunts?"),
        agent.predict(context="What comes"),
    )
    assert (text, reply.value, chance, tokens) == ("Paris", 7, 0.8, {"next": 1})
    assert (found, found.method) == ({" Yes": 0, " No": 1}, "human")
    with pytest.raises(NoAnswerError):
        await agent.complete(prompt="Capital?")


async def test_a_draft_is_kept_or_changed_and_the_answer_is_never_cached(typing):
    draft = await recipe.agent().complete(prompt="Go")
    typing("augmented", "", "mine")
    assert [await recipe.agent().complete(prompt="Go") for _ in range(2)] == [draft, "mine"]


async def test_approval(typing):
    typing("approval", "y", "n")
    assert await recipe.agent().complete(prompt="Go")
    with pytest.raises(NotApprovedException):
        await recipe.agent().classify(prompt="Go", choices=("a", "b"))


@pytest.mark.parametrize(
    ("mode", "lines", "results"),
    [("augmented", ("one", "two"), ["one", "two"]), ("approval", ("y", "n"), ["slow", None])],
)
async def test_questions_keep_their_order_whichever_draft_is_ready_first(
    typing, scripted, monkeypatch, mode, lines, results
):
    write, quick_is_done = scripted.complete, asyncio.Event()

    async def complete(prompt, **options):
        if prompt == "slow":
            await quick_is_done.wait()
            await asyncio.sleep(0.05)
        quick_is_done.set()
        return await write(prompt, **options)

    scripted.replies = str
    monkeypatch.setattr(scripted, "complete", complete)
    typing(mode, *lines)
    asks = (recipe.agent().complete(prompt=prompt) for prompt in ("slow", "quick"))
    found = await asyncio.gather(*asks, return_exceptions=True)
    assert [None if isinstance(each, NotApprovedException) else each for each in found] == results


async def test_a_cancelled_question_gives_up_its_place(typing):
    typing("human", "a", "b")
    first, second, third = (
        asyncio.ensure_future(recipe.agent().complete(prompt=prompt)) for prompt in "123"
    )
    await asyncio.sleep(0)
    second.cancel()
    assert (await first, await third) == ("a", "b")


async def test_a_notebooks_own_input_is_used(typing, monkeypatch):
    typing("human")
    monkeypatch.setattr("builtins.input", lambda: "typed")
    assert await recipe.agent().complete(prompt="Go") == "typed"


def test_ctrl_c_ends_a_wait_on_an_open_pipe(ice):
    child = ice.start(
        "-m", "ice", "run", "direct", "--question", "Why?", "--mode", "human", stdin=subprocess.PIPE
    )
    shown = ""
    while not shown.endswith(("Continue: ", "Reply: ")):
        shown += child.stderr.read(1) or pytest.fail(shown)
    time.sleep(0.2)  # For the read to begin.
    child.send_signal(signal.SIGINT)
    assert child.wait(60) == 130
