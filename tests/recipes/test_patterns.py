import asyncio
import math
from pathlib import Path

import pytest

from ice.errors import ModelError, SearchError, UsageError
from ice.recipe import recipe
from ice.recipes import (
    UNKNOWN,
    Action,
    amplify,
    debate,
    dispatch,
    find,
    iterative,
    paper_qa,
    reasoning,
    verify,
    vote,
)
from ice.tools import tool
from tests.support.pdf_writer import line, pdf
from tests.support.recipes import documents, last


def following(*plan):
    """Like the plan's actions in turn, as findings pile up."""
    return lambda prompt: [plan[last(prompt).count("Found:")], "fact"]


class TestIterative:
    async def test_two_searches_and_a_computation(self, scripted, store):
        scripted.likes = following("search", "search", "computation", "finish")
        scripted.replies = [
            *["How many people live in the US?", "340,000,000"],
            *["How many people live in China?", "1,410,000,000"],
            "What is log10(340000000 / 1410000000)?",
        ]
        question = "What is the log10 of the population of the US divided by China's?"
        with documents(US="The US has 340,000,000 people.", China="China has 1,410,000,000."):
            scripted.replies.append("-0.617740195613125")
            run = await recipe.run(iterative, question=question)
        assert float(run.result) == pytest.approx(math.log10(340 / 1410))
        assert [hit.title for hit in run.result.sources] == ["US", "China"]
        steps = [c for c in store.calls(run.id) if c.name in ("search", "computation")]
        assert [call.name for call in steps] == ["search", "search", "computation"]
        assert store.call(run.id, steps[-1].id).result == run.result
        assert run.result in scripted.prompts[-1]

    async def test_steps_are_bounded_and_never_repeated(self, scripted):
        asked = []

        async def own(question):
            asked.append(question)
            return "something"

        actions = [Action("own", "do my thing", own, ["Do it"])]
        scripted.likes = ["own", "fact"]
        scripted.replies = ["One?", "Two?", "one", "done"]
        assert await iterative("Who?", actions) == "done"
        scripted.replies = ["A?", "B?", "done"]
        assert await iterative("Who?", actions, max_steps=2) == "done"
        assert asked == ["One?", "Two?", "A?", "B?"]
        assert "search" not in scripted.prompts[0]

    async def test_a_failed_step_is_survived_but_a_fatal_one_is_not(self, scripted):
        async def broken(question):
            raise ModelError("No.", fatal=question == "fatal")

        actions = [Action("broken", "fail", broken)]
        scripted.replies = ["mild", "fatal"]
        assert await iterative("Who?", actions, max_steps=1) == UNKNOWN
        with pytest.raises(ModelError):
            await iterative("Who?", actions, max_steps=1)

    async def test_findings_outlast_a_search_that_goes_down(self, scripted, monkeypatch):
        async def down(query):
            raise SearchError("No network.")

        monkeypatch.setattr("ice.recipes._linking.retrieve", down)
        scripted.likes = following("search", "finish")
        scripted.replies = ["the whole question", "Liv Aasen"]
        with documents(Driftwood="Driftwood is a novel by Liv Aasen."):
            assert await iterative("Who wrote Driftwood?") == "Liv Aasen"

    async def test_a_name_in_one_passage_leads_to_the_next(self, scripted):
        scripted.likes = following("search", "finish")
        scripted.replies = lambda prompt: "Tromsø" if "Tromsø" in last(prompt) else "not stated"
        with documents(
            Driftwood="Driftwood is a novel by Liv Aasen.",
            Aasen="Liv Aasen grew up in Tromsø.",
            Publishing="A novel can take years to print.",
        ):
            answer = await iterative("Where is the home town of the writer of the novel Driftwood?")
        assert answer == "Tromsø"
        assert "Aasen" in [hit.title for hit in answer.sources]


class TestAmplify:
    async def test_independent_parts_run_together_and_a_dependent_one_waits(self, scripted):
        together = asyncio.Barrier(2)

        async def part(question):
            if question in ("A?", "B?"):
                await asyncio.wait_for(together.wait(), 60)
            return question.lower().strip("?")

        scripted.replies = ["A?\n2. B?\n3. Is #1 like #2?\n4. Too many?", "joined"]
        assert await amplify("Who?", using=part) == "joined"
        assert "Is a like b?" in scripted.prompts[-1]
        assert "Too many" not in scripted.prompts[-1]

    async def test_depth_and_width_bound_the_parts(self, scripted):
        leaves = []

        async def part(question):
            leaves.append(question)
            return "x"

        def reply(prompt):
            stem = last(prompt).splitlines()[0].removeprefix("Question: ")
            return f"{stem} a\n2. {stem} b\n3. {stem} c"

        scripted.replies = reply
        await amplify("Who", depth=2, width=2, using=part)
        assert sorted(leaves) == ["Who a a", "Who a b", "Who b a", "Who b b"]
        with pytest.raises(UsageError, match="Lower depth or width"):
            await amplify("Who", depth=8)

    async def test_the_question_goes_to_the_parameter_of_that_name(self):
        async def part(context="", *, question):
            return question

        assert await amplify("Who?", depth=0, using=part) == "Who?"
        with pytest.raises(UsageError, match=r"a question alone .*'paper'"):
            await amplify("Who?", using="paper_qa")

    async def test_parts_that_add_up_to_nothing_leave_the_whole_question(self, scripted):
        async def part(question):
            return question.upper()

        scripted.replies = ["A?", ""]
        assert await amplify("Who?", using=part) == "WHO?"


class TestDebate:
    async def test_the_judge_hears_both_sides_and_gives_a_probability(self, scripted):
        scripted.likes = ["fact", "no"]
        scripted.replies = ["For 1.", "Against 1.", "For 2.", "Against 2."]
        answer = await debate("Is ice hot?")
        assert (answer, answer.confidence) == ("no", pytest.approx(1 / 1.1))
        assert 'Alice (for "yes"): For 2.\nBob (for "no"): Against 2.' in scripted.prompts[4]

    async def test_two_spellings_of_one_answer_are_not_debated(self, scripted):
        scripted.replies = ["Paris", "paris."]
        assert await debate("Where?") == "Paris"

    async def test_an_open_question_gets_the_arguments_too(self, scripted):
        scripted.likes = ["debate", "opinion", "no"]
        scripted.replies = ["It frees us.", "It divides us.", "More.", "More."]
        answer = await dispatch("Is it desirable?", debate=True)
        assert answer == "On balance, no (91%). It divides us. Against that: It frees us."


@pytest.mark.parametrize(
    "samples",
    [
        ["7", "1,200", "1200.0", "The 1200.", "7"],
        ["7", "**Nile**", "“the Nile”", "The **Nile**.", "7"],
        [".5", "5", "5.", "5", ".5"],
    ],
)
async def test_vote_counts_spellings_together(scripted, samples):
    answers = iter(samples)
    scripted.replies = lambda prompt: next(answers) if prompt.endswith("Answer:") else "Hmm."
    answer = await vote("How many?")
    assert (answer, answer.confidence) == (samples[1], 0.6)


class TestVerify:
    @pytest.fixture(autouse=True)
    def checker(self, scripted):
        scripted.likes = lambda prompt: ["No" if "Bad" in last(prompt) else "Yes"]

    async def test_it_tries_again(self, scripted):
        scripted.replies = ["Hmm.", "Bad", "Hmm.", "Good"]
        answer = await verify("Who?")
        assert (answer, answer.confidence) == ("Good", pytest.approx(1 / 1.1))

    async def test_steps_that_come_as_a_list_are_numbered_once(self, scripted):
        scripted.replies = ["1. Ida beats Bo\n2. Bo beats Cy. Cy is last.", "Ida."]
        await verify("Who?", each_step=True)
        steps = "1. Ida beats Bo\n2. Bo beats Cy.\n3. Cy is last.\n4. The answer is Ida.\n"
        assert steps in scripted.prompts[-1]

    async def test_one_bad_step_leaves_it_unsure(self, scripted):
        scripted.replies = ["Fine. Bad step.", "Good"] * 2
        assert await verify("Who?", attempts=1) == "Good"
        assert await verify("Who?", each_step=True, attempts=1) == UNKNOWN


class TestDocuments:
    @pytest.fixture(autouse=True)
    def report(self, scripted):
        first = line("Methods", 700, size=14) + line("The bees were counted daily.", 680)
        second = line("Results", 700, size=14) + line("Each hive held 9,000 workers.", 680)
        Path("bees.pdf").write_bytes(pdf(first, second + line("Mites were rare.", 650)))
        scripted.replies = lambda prompt: "9,000" if "9,000" in last(prompt) else "workers"

    async def test_the_model_ranks_the_shortlist_and_the_answer_cites_its_page(self, scripted):
        scripted.likes = lambda prompt: ["Yes" if "9,000" in last(prompt) else "No", "9,000"]
        answer = await paper_qa("How many bees were counted?", Path("bees.pdf"))
        [hit] = answer.sources
        assert (answer, hit.title, hit.source) == (
            "9,000",
            "Results",
            "bees.pdf, page 2, paragraph 2",
        )

    async def test_dispatch_looks_in_the_document_on_request(self, scripted):
        scripted.likes = ["document", "9,000"]
        answer = await dispatch("How many bees were counted?", document=Path("bees.pdf"))
        assert answer == "9,000"

    async def test_text_without_full_stops_does_not_flood_the_prompt(self, scripted):
        Path("talk.txt").write_text("and so the bees went on " * 5000)
        await paper_qa("Who went on?", Path("talk.txt"))
        assert max(map(len, scripted.prompts)) < 4000

    async def test_a_phrase_is_found_as_it_is_typed(self, scripted):
        scripted.likes = ["9,000"]
        Path("a.txt").write_text("The queen’s 2019–20 brood was 9,000.", "utf-8")
        assert await find('How many in the "queen\'s 2019-20 brood"?', Path("a.txt")) == "9,000"

    async def test_the_model_may_put_its_phrase_in_quotes(self, scripted):
        scripted.replies, scripted.likes = ['"workers"', "9,000"], ["9,000"]
        answer = await find("How many bees were counted?", Path("bees.pdf"))
        assert [hit.title for hit in answer.sources] == ["Results"]

    async def test_a_quoted_phrase_must_be_there(self):
        assert await find('How many "queens" were counted?', Path("bees.pdf")) == UNKNOWN


@pytest.mark.parametrize("pattern", [dispatch, iterative, amplify, debate, verify, vote])
@pytest.mark.parametrize(
    "question", ["Who wrote it?", "Is it so? Is it really?", "What is 2 + 2?", "?\n(A) x\n(B) y"]
)
async def test_random_replies_never_break_a_pattern(pattern, question):
    with documents(It="It was written so.", Two="Two is even."):
        answer = await pattern(question)
    assert isinstance(answer, str)
    assert answer


@pytest.mark.model
@pytest.mark.usefixtures("small_model")
@pytest.mark.parametrize(
    "question",
    ["is lying ever ok", "should i quit my job to travel", "does money make people happy"],
)
async def test_an_open_question_never_gets_a_bare_yes(question):
    assert len((await reasoning(question)).split()) > 5


async def test_a_tool_serves_as_an_action():
    @tool
    def today() -> str:
        """Say what day it is."""
        return "Friday"

    assert await dispatch("What day is it?", [Action("day", "name the day", today)]) == "Friday"
