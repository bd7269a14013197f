import math

import pytest

from ice.agents import Agent
from ice.errors import UsageError
from ice.recipe import recipe
from ice.tools import Context, Index, generate, tool


@pytest.fixture
def batches(monkeypatch):
    """Embeds a text such as "30." as that angle in degrees, and keeps each batch."""
    seen = []

    async def embed(self, *, texts):
        seen.append(texts)
        angles = [math.radians(float(text.rstrip("."))) for text in texts]
        return [[math.cos(angle), math.sin(angle)] for angle in angles]

    monkeypatch.setattr(Agent, "embed", embed)
    return seen


async def test_values_rank_once_by_their_best_phrase(batches, caplog):
    values = {"far": "180", "tie": ["60"], ("a", 1): ["170", "0", "5"], "also": "60", "mute": []}
    assert await Index(values)("0") == [("a", 1), "tie", "also", "far"]
    assert await Index(values, limit=1)("180") == ["far"]
    assert await Index(values, limit=2).scores("0") == [(("a", 1), 1.0), ("tie", 0.5)]
    assert "'mute' has no phrase" in caplog.text


async def test_other_values_and_distances(batches):
    rows = [{"angle": "0"}, {"angle": "90"}]
    farthest = Index(rows, phrases=lambda row: row["angle"], distance=lambda a, b: a @ b)
    assert (await farthest("0"))[0] is rows[1]
    assert await Index(["90", "10"])("0") == ["10", "90"]
    assert await Index([])("0") == []


async def test_phrases_are_embedded_once_for_each_model(batches):
    index = Index(["0", "90"])
    assert batches == []
    await index.prepare()
    await index("1")
    with recipe.settings(embedding_model="other"):
        await index("2")
    assert batches == [["0", "90"], ["1"], ["0", "90"], ["2"]]


async def test_with_no_text_recent_prompts_count_most(batches):
    index = Index(["0", "100", "200"])
    with pytest.raises(UsageError, match="nothing to look for"):
        await index()
    with Context():
        for prompt in ("200", "290", "290", "290", "30", "290. 131."):
            await generate(prompt)
        scores = dict(await index.scores())
    assert list(scores) == ["100", "0", "200"]
    assert scores["0"] == pytest.approx(1 - 1.1 * (1 - math.cos(math.radians(30))), abs=1e-5)


async def test_an_index_of_tools_offers_the_nearest(batches, scripted):
    tools = [tool(lambda: 1, name=f"t{n}", description=str(n * 10)) for n in range(12)]
    scripted.native_tools, scripted.replies = True, ["a", "b"]
    await generate("52", tools=Index(tools, limit=2))
    await generate("52", tools=[Index(tools)])
    assert [each["name"] for each in scripted.chats[0].tools] == ["t5", "t6"]
    assert len(scripted.chats[1].tools) == 10


async def test_an_unknown_embedder_is_an_error():
    with recipe.settings(embedding_model="nonsense:1"), pytest.raises(UsageError, match="nonsense"):
        await Index(["a"])("b")
