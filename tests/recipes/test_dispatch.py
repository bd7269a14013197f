from pathlib import Path

import pytest

from ice.errors import SearchError
from ice.recipe import recipe
from ice.recipes import ACTIONS, Action, computation, dispatch, reasoning, route


async def test_a_user_adds_an_action(scripted, store):
    async def shout(question):
        return question.upper()

    scripted.likes = ["shout"]
    actions = [*ACTIONS, Action("shout", "say it louder", shout, examples=["Louder, please"])]
    run = await recipe.run(dispatch, question="hey", actions=actions)
    assert run.result == "HEY"
    assert list(run.result.actions) == ["search", "computation", "reasoning", "shout"]
    assert "shout: say it louder" in scripted.prompts[0]
    assert "Louder, please" in scripted.prompts[0]
    assert list(store.calls(run.id))[-1].name == "shout"


async def test_an_action_that_fails_or_finds_nothing_gives_way(scripted, store):
    async def broken(question):
        raise KeyError("gone")

    scripted.likes = ["broken", "search", "computation"]
    actions = [*ACTIONS, Action("broken", "fail", broken)]
    run = await recipe.run(dispatch, question="What is 6 * 7?", actions=actions)
    assert run.result == "42"
    assert store.call(run.id, 1).fields["notices"][1:] == [
        "broken failed: 'gone'. Trying search.",
        "search found nothing. Trying computation.",
    ]


async def test_a_fault_that_dooms_every_question_does_not_give_way(scripted):
    scripted.likes = ["search"]
    with recipe.settings(search="docs:nowhere"), pytest.raises(SearchError):
        await dispatch("Who?")


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("What is sqrt(2^8)?", "16.0"),
        ("whats 1,200 x 3", "3600"),
        ("Calculate 5! ÷ 4", "30.0"),
        ("What\u00a0is\u00a06\u00a0*\u00a07?", "42"),
        ("(2 - -3) * 4 =", "20"),
        ("What is log10(1000)?", "3.0"),
    ],
)
async def test_a_formula_needs_no_model(scripted, question, answer):
    assert await computation(question) == answer
    assert scripted.prompts == []


@pytest.mark.parametrize("reply", ["None", '"Spain"', "'Spain'"])
async def test_a_program_that_computes_nothing_gives_no_answer(scripted, reply):
    scripted.replies = [reply]
    assert await computation("What is the capital of Spain?") == "I don't know"


async def test_a_failed_program_is_retried_once_with_its_error(scripted):
    scripted.replies = ["apples + 1", "2^3"]
    assert await computation("Two apples, cubed?") == "8"
    assert "NameError" in scripted.prompts[1]


@pytest.mark.parametrize(
    "reply",
    [
        " 2^3\n\nQuestion: And three pears?",
        "`2 ** 3`",
        "apples = 2\n\napples ** 3",
        "```python\n2^3\n```",
        "Cube them:\n\n```python\napples = 2\n\nprint(apples ** 3)\n```\nThat is all.",
    ],
)
async def test_the_whole_program_is_run_however_it_is_dressed(scripted, reply):
    scripted.replies = [reply]
    assert await computation("Two apples, cubed?") == "8"


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Ice is cold. Is ice hot?", "no"),
        ("Are Oslo and Bergen both hot?", "no"),
        ("Which is a colour?\n(A) Table\n(B) Green", "Green"),
        ("Is it red or blue?", "written"),
    ],
)
async def test_a_closed_answer_is_chosen_where_it_can_be(scripted, question, answer):
    scripted.likes = ["deduction", "no", "Green"]
    scripted.replies = ["Some thought.", "written"]
    assert await reasoning(question) == answer


async def test_reasoning_in_several_paragraphs_is_kept(scripted):
    scripted.likes = ["deduction", "no"]
    scripted.replies = ["Step by step:\n\n1. Cold is not hot.\n\nAnswer: no"]
    assert await reasoning("Ice is cold. Is ice hot?") == "no"
    assert scripted.prompts[-1].endswith("1. Cold is not hot.\nAnswer: ")


@pytest.mark.model
@pytest.mark.usefixtures("small_model")
class TestOnTheRealModel:
    @pytest.mark.parametrize(
        ("question", "action"),
        [
            ("How many people live in Germany?", "search"),
            ("What is sqrt(2^8)?", "computation"),
            ("Is transhumanism desirable?", "reasoning"),
            ("What are the effects of climate change?", "search"),
        ],
    )
    async def test_routing(self, question, action):
        assert await route(question) == action

    async def test_a_fact_is_a_phrase_with_its_source(self):
        Path("notes.md").write_text("# Lighthouse\nIt was designed by Ada Marsh and built in 1871.")
        with recipe.settings(search="docs:notes.md"):
            answer = await dispatch("Who designed the lighthouse?")
        assert (answer, answer.sources[0].source) == ("Ada Marsh", "notes.md:2")

    @pytest.mark.parametrize("question", ["Is transhumanism desirable?", "is lying ever ok"])
    async def test_an_open_question_gets_sentences(self, question):
        assert len((await dispatch(question)).split()) > 15

    async def test_computation_leaves_a_fact_alone(self):
        assert await computation("Who wrote Hamlet?") == "I don't know"
