from pathlib import Path

import pytest

from ice.errors import SearchError, UsageError
from ice.recipe import recipe
from ice.recipes import ACTIONS, UNKNOWN, Action, dispatch, route
from ice.recipes.reading import Reading
from ice.recipes.thinking import Reasoned
from ice.testing import scripted
from ice.tools import tool
from tests.support.recipes import documents

SEARCH_FIRST = {"search": 4, "computation": 2, "reasoning": 1}


async def test_a_user_adds_an_action(store):
    async def shout(question):
        return question.upper()

    actions = [*ACTIONS, Action("shout", "say it louder", shout, examples=["Louder, please"])]
    run = await recipe.run(route, question="hey", actions=actions)
    [prompt] = [call.fields["prompt"] for call in store.calls(run.id) if call.choices]
    assert "shout: say it louder" in str(prompt)
    assert "Louder, please" in str(prompt)
    with scripted(choose_action="shout"):
        run = await recipe.run(dispatch, question="hey", actions=actions)
    assert run.result == "HEY"
    assert list(run.result.actions) == ["search", "computation", "reasoning", "shout"]


async def test_an_action_that_fails_or_cannot_look_gives_way(store):
    async def broken(question):
        raise KeyError("gone")

    actions = [*ACTIONS, Action("broken", "fail", broken)]
    with scripted(choose_action={"broken": 8, **SEARCH_FIRST}):
        run = await recipe.run(dispatch, question="What is 6 * 7?", actions=actions)
    assert run.result == "42"
    assert store.call(run.id, 1).fields["notices"][1:3] == [
        "broken failed: 'gone'. Trying search.",
        "search gave no answer. Trying computation.",
    ]


async def test_with_nowhere_to_look_the_model_answers_and_no_source_is_said(caplog):
    caplog.set_level("INFO", "ice")
    with scripted(choose_action=SEARCH_FIRST, write_program=None, think=Reasoned("", "Lima")):
        answer = await dispatch("What is the capital of Peru?")
    assert (answer, answer.sources) == ("Lima", ())
    assert "no source" in caplog.text


async def test_what_the_documents_lack_is_not_guessed_but_may_be_looked_up(caplog):
    async def orders(question):
        return "shipped" if "order" in question else UNKNOWN

    caplog.set_level("INFO", "ice")
    actions = [*ACTIONS, Action("orders", "track an order", orders)]
    with (
        documents(Shop="We open at nine."),
        scripted(choose_action=SEARCH_FIRST, needs="fact", read=Reading("", None)),
    ):
        assert await dispatch("Who owns the shop?", actions) == UNKNOWN
        assert await dispatch("Where is my order from the shop?", actions) == "shipped"
    assert "The documents do not hold the answer" in caplog.text


async def test_sources_and_actions_are_stored_with_the_run(store):
    with (
        documents(Shop="We sell tea. We open at nine.", Van="The van is open to offers."),
        scripted(choose_action=SEARCH_FIRST, needs="fact", read=Reading("", "at nine")),
    ):
        run = await recipe.run(dispatch, question="When do you open?")
    details = store.run(run.id).details
    assert [(hit["title"], hit["quote"]) for hit in details["sources"]] == [
        ("Shop", "We open at nine.")
    ]
    assert details["actions"]["search"] == pytest.approx(4 / 7)


async def test_a_question_about_a_document_goes_to_the_web_only_by_choice(monkeypatch):
    Path("notes.txt").write_text("The code is 12.")
    monkeypatch.delenv("ICE_SEARCH")
    with scripted(choose_action="document", needs="fact", read=Reading("", "12")):
        answer = await dispatch("What is the code?", document=Path("notes.txt"))
        assert (answer, list(answer.actions)) == ("12", ["computation", "reasoning", "document"])
        with documents(Shop="We open at nine."):
            assert "search" in (await dispatch("The code?", document=Path("notes.txt"))).actions


async def test_a_fault_that_dooms_every_question_does_not_give_way():
    with (
        recipe.settings(search="docs:nowhere"),
        scripted(choose_action="search"),
        pytest.raises(SearchError),
    ):
        await dispatch("Who?")


async def test_two_actions_of_one_name_are_refused():
    with pytest.raises(UsageError, match="same name"):
        await dispatch("Who?", [*ACTIONS, ACTIONS[0]])


async def test_a_tool_serves_as_an_action():
    @tool
    def today() -> str:
        """Say what day it is."""
        return "Friday"

    assert await dispatch("What day is it?", [Action("day", "name the day", today)]) == "Friday"


@pytest.mark.model
@pytest.mark.usefixtures("small_model")
async def test_a_real_model_routes_reads_and_cites(monkeypatch):
    monkeypatch.setenv("ICE_RERANKER", "none")
    monkeypatch.setenv("ICE_EMBEDDING_MODEL", "fake")
    Path("notes.md").write_text("# Lighthouse\nIt was designed by Ada Marsh and built in 1871.")
    with recipe.settings(search="docs:notes.md"):
        answer = await dispatch("When was the lighthouse built?")
        assert "1871" in answer and answer.sources[0].source == "notes.md:2"
        assert await dispatch("(3 + 1) * sqrt(16) =") == "16.0"
