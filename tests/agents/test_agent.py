from typing import NotRequired, TypedDict

import pytest

from ice.errors import UsageError
from ice.recipe import recipe


async def test_classify_keeps_choices_as_given_and_reads_back_from_the_cache():
    ask = {"prompt": "Safe?", "choices": (" Yes", " No", "Maybe")}
    first, explanation = await recipe.agent().classify(**ask)
    again, _ = await recipe.agent().classify(**ask)
    assert list(first) == [" Yes", " No", "Maybe"]
    assert sum(first.values()) == pytest.approx(1)
    assert (first.method, first.unseen, explanation) == ("fake", (), None)
    assert (again, vars(again)) == (first, vars(first))


@pytest.mark.parametrize(
    "choices", [(), ("a", ""), ("a", " "), ("a", "a"), ("a", " a"), "ab", (1, 2)]
)
async def test_empty_or_duplicate_choices_are_errors(choices):
    with pytest.raises(UsageError):
        await recipe.agent().classify(prompt="Pick:", choices=choices)


async def test_complete_cuts_at_the_first_stop_and_strips(scripted):
    scripted.replies = ["  one. two, three"]
    assert await recipe.agent().complete(prompt="Count:", stop=[",", "."]) == "one"


async def test_averaging_over_orders_cancels_a_taste_for_the_first_label(scripted):
    scripted.likes = ["A"]
    found, _ = await recipe.agent().classify(prompt="Pick:", choices=("x", "y", "z"), orders=3)
    assert found == pytest.approx(dict.fromkeys("xyz", 1 / 3))


class River(TypedDict):
    name: str
    length: NotRequired[int]


async def test_a_typed_dict_may_be_returned(scripted):
    scripted.replies = [[{"length": 1}], [{"name": "Nile"}]]
    reply = await recipe.agent().chat(
        messages=[{"role": "user", "content": "Rivers?"}], returns=list[River]
    )
    assert reply.value == [{"name": "Nile"}]
