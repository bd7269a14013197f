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
