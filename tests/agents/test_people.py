import asyncio
import io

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
