from dataclasses import replace

import pytest

from ice.recipes import UNKNOWN, search
from tests.support.recipes import documents, last


@pytest.fixture
def exact(scripted):
    """The scripted model, with its probabilities counted as exact."""

    async def exactly(*args, score=scripted.score, **options):
        return replace(await score(*args, **options), method="exact")

    scripted.score = exactly
    return scripted


@pytest.mark.parametrize(
    ("reply", "likes", "answer"),
    [
        ("Ada Marsh (AM)", ["Ada Marsh (AM)", "", ""], "Ada Marsh"),
        ("not stated", [], UNKNOWN),
        ("**not stated**", [], UNKNOWN),
        ("the passage does not say.", [], UNKNOWN),
        ("The passages don't mention it. Ask elsewhere.", ["explanation"], UNKNOWN),
        ("Isambard Brunel", ["Isambard Brunel", "", ""], UNKNOWN),
        ("Ada Marsh", ["Ada Marsh"], UNKNOWN),
    ],
)
async def test_an_absent_invented_or_doubted_answer_is_withheld(exact, reply, likes, answer):
    exact.replies, exact.likes = lambda prompt: reply, likes
    with documents(Tower="The tower was painted by Ada Marsh (AM)."):
        assert await search("Who built the tower?") == answer


MILL = "Work began in 1820 under Ida Holt, and much later the mill was sold in 1874 to Tom Reed."


@pytest.mark.parametrize(
    ("question", "written", "rival", "answer"),
    [
        ("When was the mill sold?", "1820", "1874", "1874"),
        ("When was the mill sold?", "1874", "1820", "1874"),
        ("Who was the mill sold to?", "Tom Reed", "Ida Holt", "Tom Reed"),
        ("Who began the work?", "Tom Reed", "Ida Holt", "Ida Holt"),
    ],
)
async def test_a_torn_model_gets_the_phrase_nearest_the_question(
    scripted, question, written, rival, answer
):
    async def torn(prompt, choices, score=scripted.score, **options):
        scores = await score(prompt, choices, **options)
        values = [{written: 0.6, rival: 0.4}.get(choice.strip(), 0) for choice in choices]
        return type(scores)(values, "exact", 1.0, scores.usage)

    scripted.replies, scripted.score = [written], torn
    with documents(Mill=MILL):
        assert await search(question) == answer


async def test_a_sure_model_keeps_its_answer(exact):
    exact.replies, exact.likes = ["1820"], ["1820", "", ""]
    with documents(Mill=MILL):
        assert await search("When was the mill sold?") == "1820"


async def test_the_passage_with_the_name_is_read_first(scripted):
    scripted.replies = ["jazz"]
    scripted.likes = ["fact", "jazz"]
    others = {f"Note {n}": "Nothing to see." for n in range(4)}
    topic = "Every style of music that a band may play: a band can play any style of music."
    with documents(Styles=topic, Town="Many jazz groups, such as Marlin, began here.", **others):
        answer = await search("What style of music does the band Marlin play?")
    assert [hit.title for hit in answer.sources] == ["Town"]


async def test_of_a_long_list_only_the_right_item_is_read(scripted):
    scripted.replies, scripted.likes = ["Eli Voss"], ["Eli Voss"]
    items = [f"the keeper of ward {n} is Nat Orr" for n in range(20)]
    items.insert(9, "the keeper of the orchard is Eli Voss")
    with documents(Keepers="; ".join(items)):
        assert await search("Who is the keeper of the orchard?") == "Eli Voss"
    assert "Nat Orr" not in last(scripted.prompts[-1])
