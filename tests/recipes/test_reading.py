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


async def read_by(scripted, question, passage, likes, method="exact"):
    """Search with a model that writes the first of `likes`, and gives them those probabilities."""

    async def score(prompt, choices, score=scripted.score, **options):
        weights = [{**likes, "fact": 1}.get(choice.strip(), 0) for choice in choices]
        return replace(await score(prompt, choices, **options), weights=weights, method=method)

    scripted.replies, scripted.score = lambda prompt: next(iter(likes)), score
    with documents(Notes=passage):
        return await search(question)


@pytest.mark.parametrize(
    ("question", "likes", "answer"),
    [
        ("When was the mill sold?", {"1820": 0.6, "1874": 0.4}, "1874"),
        ("When was the mill sold?", {"1874": 0.4, "1820": 0.6}, "1874"),
        ("When was the mill sold?", {"1820": 0.8, "1874": 0.2}, "1820"),
        ("When was the mill sold?", {"1820": 0.7, "1874": 0.27, "not stated": 0.03}, "1874"),
        ("When was the mill sold?", {"1820": 0.5, "1874": 0.46, "not stated": 0.04}, UNKNOWN),
        ("Who began the work?", {"Tom Reed": 0.6, "Ida Holt": 0.4}, "Ida Holt"),
    ],
)
async def test_a_torn_model_gets_the_phrase_nearest_the_question(scripted, question, likes, answer):
    assert await read_by(scripted, question, MILL, likes) == answer


@pytest.mark.parametrize(("share", "answer"), [(0.9, "1820"), (1, "1874")])
async def test_by_sampling_a_rival_needs_every_vote(scripted, share, answer):
    likes = {"1820": 1 - share, "1874": share}
    assert await read_by(scripted, "When was the mill sold?", MILL, likes, "sampled") == answer


@pytest.mark.parametrize(
    ("written", "whole", "fragment"),
    [
        ("7", "$4.5m", "4"),
        ("7", "-12", "12"),
        ("7", "9:30", "9"),
        ("7", "12%", "12"),
        ("7", "2 million", "2"),
        ("Ida Holt", "Émile Zola", "Zola"),
        ("Ida Holt", "J. R. Reed", "Reed"),
    ],
)
async def test_a_rival_is_never_a_fragment(scripted, written, whole, fragment):
    passage = f"They once spoke of {written} but in the end the result was {whole}."
    likes = {written: 0.3, whole: 0.3, fragment: 0.4}
    assert await read_by(scripted, "What was the result?", passage, likes) == whole


async def test_a_part_of_the_same_date_is_no_rival(scripted):
    passage, likes = "It was sold on 12 March 1932.", {"March 1932": 0.5, "12": 0.5}
    assert await read_by(scripted, "When was it sold?", passage, likes) == "March 1932"


async def test_the_passage_with_the_name_is_read_first(scripted):
    scripted.replies = ["jazz"]
    scripted.likes = ["fact", "jazz"]
    others = {f"Note {n}": "Nothing to see." for n in range(4)}
    topic = "Every style of music that a band may play: a band can play any style of music."
    with documents(Styles=topic, Town="Many jazz groups, such as Marlin, began here.", **others):
        answer = await search("What style of music does the band Marlin play?")
    assert [hit.title for hit in answer.sources] == ["Town"]


async def test_the_best_hit_is_still_read_when_it_lacks_the_name(scripted):
    scripted.replies = lambda prompt: "30 days" if "30 days" in last(prompt) else "not stated"
    scripted.likes = ["30 days"]
    history = "Acme began in a shed. " + "It grew and grew. " * 60
    with documents(Refunds="You have 30 days to get a refund.", History=history, Map="A road."):
        assert await search("How long do I have to get a refund from Acme?") == "30 days"
