import asyncio
import math
from dataclasses import replace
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
    search,
    verify,
    vote,
)
from ice.recipes.reading import Reading
from ice.recipes.thinking import Reasoned
from ice.search import Hit, register_search
from ice.testing import scripted
from tests.support.pdf_writer import line, pdf
from tests.support.recipes import documents


def finding(*hits):
    async def own(query, limit):
        return hits[:limit]

    register_search("own", own)
    return recipe.settings(search="own")


class TestSearch:
    HITS = (
        Hit("Firm", "The firm makes pumps. It has two plants.", "a"),
        Hit("People", "It was founded in 1950. Ida Holt is chief executive.", "b"),
        Hit("Ports", "Ships leave from Kiel.\n\n```\nship --to Kiel\n```", "c"),
    )

    @pytest.mark.parametrize(
        ("question", "answer", "quotes"),
        [
            ("Who is in charge of the firm?", "Ida Holt", ["Ida Holt is chief executive."]),
            ("Does it have plants?", "yes", ["It has two plants."]),
            (
                "Tell me about it.",
                "It makes pumps. Its ships leave from Kiel. That is all I can say.",
                ["The firm makes pumps.", "Ships leave from Kiel."],
            ),
        ],
    )
    async def test_it_reads_whole_passages_and_cites_only_what_it_used(
        self, question, answer, quotes
    ):
        with finding(*self.HITS), scripted(needs="fact", read=Reading("", answer)) as script:
            found = await search(question)
        assert [hit.quote for hit in found.sources] == quotes
        assert script.asked("read")[0]["passages"] == [f"{h.title}: {h.text}" for h in self.HITS]

    @pytest.mark.parametrize(
        ("answer", "given"),
        [
            ("--to", True),
            ("--port", False),
            ("SHIP_PORT=Kiel", False),
            ("Set home_port to Kiel on the ship", False),
        ],
    )
    async def test_a_setting_that_no_passage_names_is_not_given(self, answer, given):
        with finding(*self.HITS), scripted(needs="fact", read=Reading("", answer)):
            assert await search("Which flag sets the port?") == (answer if given else UNKNOWN)

    @pytest.mark.parametrize(
        ("answer", "given"),
        [
            ("Set `my_port = 'Kiel'`, and then pass it with --to.", True),
            ("Run it again, and this time add --force to the command.", False),
            ("Call it again, and this time as `ship(home_port='Kiel')`.", False),
        ],
    )
    async def test_nor_is_an_explanation_that_rests_on_one(self, answer, given):
        with finding(*self.HITS), scripted(needs="explanation", explain=answer, basis="stated"):
            assert await search("How do I set the port?") == (answer if given else UNKNOWN)

    async def test_the_start_of_a_longer_flag_is_no_flag(self):
        with (
            finding(Hit("Ports", "Give the port in a file, with --port-file.", "a")),
            scripted(needs="fact", read=Reading("", "--port")),
        ):
            assert await search("Which flag sets the port?") == UNKNOWN

    async def test_negative_scores_lose_no_passage(self):
        with (
            finding(Hit("Ann", "Born in Bray.", "a", -1.2)),
            scripted(needs="fact", read=Reading("", "Bray")),
        ):
            assert await search("Where was Ann born?") == "Bray"

    @pytest.mark.parametrize("answer", ["Run this:\n\nship --to Kiel", None])
    async def test_an_explanation_is_given_whole_or_declined(self, answer):
        with finding(*self.HITS), scripted(needs="explanation", explain=answer):
            found = await search("How do I ship to Kiel?")
        assert found == (answer or UNKNOWN)
        assert [hit.title for hit in found.sources] == (["Ports"] if answer else [])

    @pytest.mark.parametrize(
        ("text", "question", "answer", "quote"),
        [
            ("bolt | 4\nnut | 17\nscrew | 9", "What is a nut's price?", "17", "nut | 17"),
            ("- Red\n- Tea. Served hot\n- Jam", "How is tea served?", "hot", "- Tea. Served hot"),
            ("天气很好。首都北京很大。", "哪里？", "北京", "首都北京很大。"),
        ],
    )
    async def test_it_quotes_one_row(self, text, question, answer, quote):
        with finding(Hit("Notes", text, "a")), scripted(needs="fact", read=Reading("", answer)):
            found = await search(question)
        assert (found, [hit.quote for hit in found.sources]) == (answer, [quote])

    @pytest.mark.parametrize(
        ("question", "answer"),
        [
            ("Who wrote the Odyssey?", "Homer"),
            ("Is the moon made of cheese?", "no"),
            ("How do I brew tea?", "1. Boil water.\n2. Pour."),
            ("In which year was it founded?", "1962"),
        ],
    )
    async def test_a_guess_is_not_an_answer_from_the_documents(self, question, answer, caplog):
        caplog.set_level("INFO", "ice")
        replies = {"needs": "fact", "read": Reading("", answer), "basis": "guessed"}
        with finding(*self.HITS), scripted(choose_action="search", **replies):
            assert await dispatch(question) == UNKNOWN
        assert repr(answer) in caplog.text

    async def test_an_answer_in_another_language_cites_the_passage_that_states_it(self):
        def basis(passage, question, answer):
            return "stated" if "Ships" in passage else "guessed"

        with finding(*self.HITS), scripted(needs="fact", read=Reading("", "Киль"), basis=basis):
            found = await search("Откуда уходят корабли?")
        assert (found, [hit.title for hit in found.sources]) == ("Киль", ["Ports"])

    @pytest.mark.parametrize(("best", "read"), [(0.9, 1), (0.05, 2)])
    async def test_the_runner_up_is_read_when_the_best_passage_is_doubtful(self, best, read):
        scores = (best, 0.001, 0.001)
        hits = [replace(hit, score=score) for hit, score in zip(self.HITS, scores, strict=True)]
        with finding(*hits), scripted(needs="fact", read=Reading("", "pumps")) as script:
            await search("What does the firm make?")
        assert len(script.asked("read")[0]["passages"]) == read


def asking(*questions, then):
    """Ask these in turn, then answer."""
    yield from ({"known": "", "remaining_question": ask, "short_answer": None} for ask in questions)
    while True:
        yield {"known": "", "remaining_question": "".join(questions[-1:]), "short_answer": then}


async def test_a_part_may_be_a_number_or_fail_with_no_message(caplog):
    async def part(question):
        if question == "Double 7":
            raise TimeoutError
        return 7

    caplog.set_level("INFO", "ice")
    with scripted(split=["How many?", "Double #1"], conclude="14"):
        assert await amplify("Twice as many?", using=part) == "14"
    assert "A part failed: TimeoutError" in caplog.text


class TestIterative:
    async def test_two_searches_and_a_computation(self, store):
        asks = ["How many people live in the US?", "How many people live in China?"]
        with (
            documents(US="The US has 340,000,000 people.", China="China has 1,410,000,000."),
            scripted(
                take_stock=asking(*asks, "What is log10(340000000 / 1410000000)?", then="-0.62"),
                choose_action=lambda question: "computation" if "log" in question else "search",
                needs="fact",
                read=(Reading("", count) for count in ["340,000,000", "1,410,000,000"]),
            ) as script,
        ):
            question = "What is the log10 of the population of the US divided by China's?"
            run = await recipe.run(iterative, question=question)
        computed = script.asked("take_stock")[-1]["findings"][-1].rpartition(" ")[2]
        assert float(computed) == pytest.approx(math.log10(340 / 1410))
        assert [hit.title for hit in run.result.sources] == ["US", "China"]
        steps = [c.name for c in store.calls(run.id) if c.name in ("search", "computation")]
        assert steps == ["search", "search", "computation"]
        assert "340,000,000" in str(script.asked("take_stock")[1]["findings"])

    async def test_steps_are_bounded_and_never_repeated(self):
        asked = []

        async def own(question):
            asked.append(question)
            return "something"

        actions = [Action("own", "do my thing", own, ["Do it"])]
        with scripted(take_stock=asking("One?", "Two?", "one", then=None), choose_action="own"):
            assert await iterative("Who?", actions) == UNKNOWN
        with scripted(take_stock=asking("A?", "B?", "C?", then=None), choose_action="own"):
            assert await iterative("Who?", actions, max_steps=2) == UNKNOWN
        assert asked == ["One?", "Two?", "A?", "B?"]

    async def test_a_failed_step_is_survived_but_a_fatal_one_is_not(self):
        async def broken(question):
            raise ModelError("No.", fatal=question == "fatal")

        actions = [Action("broken", "fail", broken)]
        with scripted(
            take_stock=asking("mild", "mild", "fatal", then=None), choose_action="broken"
        ):
            assert await iterative("Who?", actions, max_steps=1) == UNKNOWN
            with pytest.raises(ModelError):
                await iterative("Who?", actions, max_steps=1)

    async def test_findings_outlast_a_search_that_goes_down(self):
        async def failing(query, limit):
            if query != "Who wrote it?":
                raise SearchError("No network.")
            return [Hit("Driftwood", "It is a novel by Liv Aasen.", "a")]

        register_search("failing", failing)
        stock = asking("Who wrote it?", then="Liv Aasen")
        with (
            recipe.settings(search="failing"),
            scripted(
                take_stock=stock,
                choose_action="search",
                needs="fact",
                read=Reading("", "Liv Aasen"),
            ),
        ):
            assert await iterative("Who is the author of Driftwood?") == "Liv Aasen"

    async def test_with_nothing_found_a_guess_is_not_taken(self):
        with (
            finding(),
            scripted(take_stock=asking(then="A guess"), choose_action="search"),
        ):
            assert await iterative("Who?") == UNKNOWN

    async def test_a_link_from_memory_is_looked_up(self):
        async def own(query, limit):
            town = [Hit("Bray", "Bray is in Wicklow.", "b")] if "Bray" in query else []
            return [*town, Hit("Ann", "Ann was born in Bray.", "a")]

        def stock(passages):
            county = "Wicklow" if len(passages) > 1 else "Kerry"
            return {"known": "", "remaining_question": "Where is Bray?", "short_answer": county}

        register_search("own", own)
        with (
            recipe.settings(search="own"),
            scripted(take_stock=stock, basis="guessed", choose_action="search"),
        ):
            answer = await iterative("In which county was Ann born?")
        assert (answer, answer.sources[0].quote) == ("Wicklow", "Bray is in Wicklow.")

    async def test_a_remaining_question_brings_its_passages(self):
        async def own(query, limit):
            ann, bray = Hit("Ann", "Born in Bray.", "a", 0.9), Hit("Bray", "In Wicklow.", "b", 0.8)
            return [bray] if "Bray" in query else [ann]

        register_search("own", own)
        stock = asking("Where is Bray?", then="Wicklow")
        with (
            recipe.settings(search="own"),
            scripted(take_stock=stock, choose_action="search") as script,
        ):
            assert await iterative("In which county was Ann born?") == "Wicklow"
        read = [asked["passages"] for asked in script.asked("take_stock")]
        assert read == [["Ann: Born in Bray."], ["Ann: Born in Bray.", "Bray: In Wicklow."]]

    @pytest.mark.parametrize(
        ("question", "action", "answer"),
        [("Who pays the bonus?", "search", UNKNOWN), ("6 * 7", "computation", "42")],
    )
    async def test_an_answer_that_no_passage_holds_is_left_to_an_action(
        self, question, action, answer
    ):
        def stock(findings):
            guess = None if findings else "Acme"
            return {"known": "", "remaining_question": question, "short_answer": guess}

        replies = {"basis": "guessed", "needs": "fact", "read": Reading("", None)}
        with (
            finding(Hit("Leave", "Ask your manager.", "a")),
            scripted(take_stock=stock, choose_action=action, **replies),
        ):
            assert await iterative(question) == answer


@pytest.mark.parametrize("pattern", [iterative, amplify])
async def test_a_later_part_cannot_guess_what_the_documents_lack(pattern):
    parts = ["How much leave do I get?", "What is a usual allowance?"]
    with (
        finding(Hit("Parking", "Bikes go in the shed.", "a")),
        scripted(
            take_stock=asking(*parts, then="25 days"),
            split=parts,
            conclude="25 days",
            choose_action=lambda question: "reasoning" if "usual" in question else "search",
            needs="fact",
            read=Reading("", None),
            think=Reasoned("", "25 days"),
        ),
    ):
        assert await pattern("What is my holiday?") == UNKNOWN


class TestAmplify:
    async def test_independent_parts_run_together_and_a_dependent_one_waits(self):
        together = asyncio.Barrier(2)

        async def part(question):
            if question in ("A?", "B?"):
                await asyncio.wait_for(together.wait(), 60)
            return question.lower().strip("?")

        with scripted(split=["A?", "B?", "Is #1 like #2?", "Too many?"], conclude="all") as script:
            assert await amplify("Who?", using=part) == "all"
        findings = script.asked("conclude")[0]["findings"]
        assert findings == ["A? → a", "B? → b", "Is a like b? → is a like b"]

    async def test_depth_and_width_bound_the_parts(self):
        leaves = []

        async def part(question):
            leaves.append(question)
            return "x"

        with scripted(split=lambda question: [f"{question} {c}" for c in "abc"], conclude="x"):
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

    async def test_parts_that_add_up_to_nothing_leave_the_whole_question(self):
        async def part(question):
            return question.upper()

        with scripted(split=["A?"], conclude=None):
            assert await amplify("Who?", using=part) == "WHO?"


class TestDebate:
    async def test_the_judge_hears_both_sides_and_gives_a_probability(self):
        with scripted(
            propose={"first": "yes", "second": "no"},
            argue=lambda your_answer, debate: f"{your_answer} {len(debate)}",
            judge={"first": 1, "second": 3},
        ) as script:
            answer = await debate("Is ice hot?")
        assert (answer, answer.confidence) == ("no", 0.75)
        heard = script.asked("judge")[0]["debate"]
        assert heard[2:] == ["For the first: yes 2", "For the second: no 3"]

    async def test_two_spellings_of_one_answer_are_not_debated(self):
        with scripted(propose={"first": "Paris", "second": "paris."}):
            assert await debate("Where?") == "Paris"


@pytest.mark.parametrize(
    ("samples", "winner", "confidence"),
    [
        (["7", "the Nile", "Nile", "NILE", "7"], "the Nile", 0.6),
        (["7", None, "8", None, None], UNKNOWN, None),
    ],
)
async def test_vote_counts_wordings_together(samples, winner, confidence):
    with scripted(
        think=(Reasoned("", sample) for sample in samples),
        agree=lambda first, second: "nile" in first.lower() and "nile" in second.lower(),
    ):
        answer = await vote("Which?")
    assert (answer, getattr(answer, "confidence", None)) == (winner, confidence)


class TestVerify:
    @staticmethod
    def check(steps):
        return {"yes": 1, "no": 9} if "Bad" in steps[-1] else {"yes": 9, "no": 1}

    async def test_it_tries_again(self):
        with scripted(think=iter([Reasoned("", "Bad"), Reasoned("", "Good")]), check=self.check):
            answer = await verify("Who?")
        assert (answer, answer.confidence) == ("Good", 0.9)

    async def test_one_bad_step_leaves_it_unsure(self):
        with scripted(think=Reasoned("Fine. Bad step.", "Good"), check=self.check):
            assert await verify("Who?", attempts=1) == "Good"
            assert await verify("Who?", each_step=True, attempts=1) == UNKNOWN


class TestDocuments:
    @pytest.fixture(autouse=True)
    def script(self):
        first = line("Methods", 700, size=14) + line("The bees were counted daily.", 680)
        second = line("Results", 700, size=14) + line("Each hive held 9,000 bees.", 680)
        Path("bees.pdf").write_bytes(pdf(first, second + line("Mites were rare.", 650)))
        with scripted(
            needs="fact",
            read=lambda passages: Reading("", "9,000" if "9,000" in str(passages) else None),
        ) as made:
            yield made

    async def test_the_answer_cites_its_page_with_a_quotation(self):
        answer = await paper_qa("How many bees were counted?", Path("bees.pdf"))
        [hit] = answer.sources
        assert (answer, hit.quote) == ("9,000", "Each hive held 9,000 bees.")
        assert hit.source.endswith("2")

    async def test_text_without_full_stops_does_not_flood_the_prompt(self, script):
        Path("talk.txt").write_text("and so the bees went on " * 5000)
        await paper_qa("Who went on?", Path("talk.txt"))
        assert len(str(script.asked("read"))) < 8000

    async def test_a_phrase_is_found_as_it_is_typed(self):
        Path("a.txt").write_text("The queen’s 2019–20 brood was 9,000.", "utf-8")
        assert await find('How many in the "queen\'s 2019-20 brood"?', Path("a.txt")) == "9,000"

    async def test_a_quoted_phrase_must_be_there(self):
        assert await find('How many "queen bees" were counted?', Path("bees.pdf")) == UNKNOWN


@pytest.mark.parametrize("pattern", [dispatch, iterative, amplify, debate, verify, vote])
@pytest.mark.parametrize(
    "question", ["Who wrote it?", "Is it so? Is it really?", "What is 2 + 2?", "?\n(A) x\n(B) y"]
)
async def test_random_replies_never_break_a_pattern(pattern, question):
    with documents(It="It was written so.", Two="Two is even."):
        answer = await pattern(question)
    assert isinstance(answer, str)
    assert answer
