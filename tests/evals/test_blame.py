import itertools
import json
import shlex
from pathlib import Path

import pytest

from ice.agents import register_model
from ice.errors import BudgetError, IceError, ModelError
from ice.evals import blame, evaluate, rescore
from ice.recipe import recipe
from ice.recipes import search
from ice.recipes.reading import Reading
from ice.search import Hit, register_search, retrieve
from ice.teaching import label
from ice.testing import scripted as replies
from ice.tools import generative
from ice.trace import trace

ROWS = [{"n": n, "answer": f"{n % 2 == 0} {n > 5} {n % 3 == 0}"} for n in range(12)]
TRUTHS = {"even": lambda n: n % 2 == 0, "large": lambda n: n > 5, "triple": lambda n: n % 3 == 0}


async def ask(prompt):
    odds, _ = await recipe.agent().classify(prompt=prompt, choices=(" Yes", " No"))
    return odds.best == " Yes"


async def describe(n: int):
    facts = [await ask(f"{name} {n}") for name in TRUTHS]
    if n == 11:
        raise ArithmeticError("eleven")
    return await recipe.agent().complete(prompt=" ".join(map(str, facts)))


def plant(model, fault):
    """Make one step wrong on rows 0 to 4, and the first step wrong on row 7."""

    def likes(prompt):
        name, n = prompt.split()
        wrong = (name == fault and int(n) < 5) or (name == "even" and n == "7")
        return ["Yes" if TRUTHS[name](int(n)) != wrong else "No"]

    model.likes, model.replies = likes, str


@pytest.fixture(autouse=True)
def unranked(monkeypatch):
    monkeypatch.setenv("ICE_RERANKER", "none")


@pytest.fixture
async def evaluation(scripted):
    plant(scripted, "large")
    return (await evaluate(describe, ROWS, scorer="exact")).id


@pytest.mark.parametrize("number", [1, 2, 3])
async def test_the_step_with_the_planted_fault_ranks_first(scripted, store, number):
    plant(scripted, list(TRUTHS)[number - 1])
    summary = await evaluate(describe, ROWS, scorer="exact")
    scripted.prompts.clear()
    found = await blame(summary.id, recipe=describe)
    first = found.steps[0]
    assert (first.name, first.reached, first.fixed) == (f"ask #{number}", 7, 5 + (number == 1))
    assert (found.wrong, found.fixed, found.forks_done, found.forks_total) == (7, 6, 54, 54)
    assert [row.row for row in found.unfixed] == [row.row for row in found.raised[0].rows]
    assert (found.raised[0].name, found.raised[0].error) == ("describe", "ArithmeticError")
    assert store.run(first.fixes[0].fork).result == ROWS[0]["answer"]
    assert not any(prompt.startswith(tuple(TRUTHS)) for prompt in scripted.prompts)
    assert await blame(summary.id, limit=0) == found


async def test_a_budget_stops_it_and_it_goes_on_from_there(evaluation, store):
    assert len((await blame(evaluation, limit=0)).pending) == 7
    with recipe.settings(budget_calls=20), pytest.raises(BudgetError):
        await blame(evaluation, recipe=describe)
    done = (await blame(evaluation, limit=0)).forks_done
    assert 0 < done < 52
    assert (await blame(evaluation, recipe=describe, limit=2)).forks_done == done + 2
    before = len(store.runs())
    found = await blame(evaluation, recipe=describe)
    assert (found.fixed, found.pending, len(store.runs())) == (6, [], before + 52 - done)


async def test_forks_that_failed_are_counted_and_can_be_run_again(evaluation, scripted):
    def busy(prompt):
        raise ModelError("Too many requests.")

    scripted.replies = busy
    with recipe.settings(cache=False):
        found = await blame(evaluation, recipe=describe)
    assert (found.failed, found.fixed, found.forks_done) == (36, 0, 54)
    scripted.replies = str
    assert await blame(evaluation, recipe=describe) == found
    found = await blame(evaluation, recipe=describe, retry_failed=True)
    assert (found.failed, found.fixed, found.forks_done) == (6, 6, 54)  # Row 11 always raises.


async def test_scores_by_another_scorer_do_not_count(evaluation, store):
    await blame(evaluation, recipe=describe)
    await rescore(store, evaluation, "contains")
    assert (await blame(evaluation, limit=0)).forks_done == 0


async def test_a_loop_is_one_step_and_a_step_that_is_not_reached_is_counted(scripted):
    counter = itertools.count()

    async def restless(n: int):
        return [await ask(f"{next(counter)}") for _ in range(10)]

    summary = await evaluate(restless, ROWS[:1], scorer="exact")
    found = await blame(summary.id, recipe=restless, limit=1)
    assert [(step.name, step.reached) for step in found.steps] == [("ask", 1)]
    assert (found.unreached, found.fixed, found.forks_total) == (1, 0, 20)


async def test_without_expected_answers_there_is_nothing_to_blame(scripted):
    scripted.replies = str
    summary = await evaluate(describe, [{"n": 1}])
    with pytest.raises(IceError, match="no expected answers"):
        await blame(summary.id)


def test_the_command_links_to_forks_and_notices_an_edit(ice):
    source = """
from ice.recipe import recipe

async def pick(question: str):
    odds, _ = await recipe.agent().classify(prompt=question, choices=(" up", " down", " on"))
    return odds.best.strip()
"""
    Path("pick.py").write_text(source)
    rows = [{"question": "Which way?", "answer": answer} for answer in ("up", "down", "on", "back")]
    Path("rows.json").write_text(json.dumps(rows))
    ice.json("eval", "pick.py", "rows.json")
    Path("pick.py").write_text(source.replace("prompt=question", "prompt=question * 2"))
    assert "no longer runs as it did" in ice("blame").stderr
    Path("pick.py").write_text(source + "# Only a comment.\n")
    Path("my pick.py").write_text(source)
    stopped = ice("blame", "--recipe", "my pick.py", "--limit", "1").stderr
    again = shlex.split(stopped.partition("Go on with: ice ")[2].splitlines()[0])
    assert again[2:] == ["--recipe", "my pick.py"]
    assert "Go on with" not in ice(*again).stderr
    shown = ice("blame").stdout
    assert "3 of 4 rows are wrong. Another result fixes 2." in shown
    assert "upper bound" in shown
    assert "Fixed at pick: up, down, on" in shown
    link = next(line for line in shown.splitlines() if "ice diff" in line).split(": ice ")[1]
    assert "first part at classify" in ice(*link.split()).stdout


@generative(context=False)
async def rewrite(question: str) -> str:
    """Rewrite as a query."""


@generative(context=False)
async def answer(question: str, passages: list[Hit]) -> str:
    """Answer from the passages."""


async def research(question: str):
    return await answer(question, await retrieve(await rewrite(question)))


FACTS = [
    {"question": f"Where is {n}?", "answer": f"town{n}", "passage": f"It is in town{n}"}
    for n in range(4)
]


def researcher(name, fault=None):
    async def reply(messages):
        task, given = messages[0]["content"], messages[-1]["content"]
        if task.startswith("Rewrite"):
            return "nothing" if fault == "rewrite" else given[-2]
        return "Atlantis" if fault == "answer" else given.split()[-1]

    register_model(name, reply)


@pytest.mark.parametrize("fault", ["rewrite", "research > retrieve", "answer"])
async def test_a_fault_in_a_step_that_writes_or_retrieves_is_named(fault):
    async def look(query, limit):
        found = query.isdigit() and "retrieve" not in fault
        return [Hit("", f"It is in town{query}" if found else "It is elsewhere", "notes")]

    register_search("notes", look)
    researcher("weak", fault)
    researcher("strong")
    with recipe.settings(model="weak", search="notes"):
        summary = await evaluate(research, FACTS, scorer="exact")
    found = await blame(summary.id, stronger="strong", columns={"retrieve": "passage"})
    assert (found.mend, found.failed) == (fault, 0)
    assert [step.gain for step in found.steps] == [4, 0, 0]
    assert await blame(summary.id, limit=0) == found


def library(fault=None):
    async def look(query, limit):
        n = query.strip("?")[-1]
        found = n.isdigit() and not (fault == "research > retrieve" and n != "0")
        return [Hit("", f"It is in town{n}" if found else "It is elsewhere", "notes")]

    register_search("notes", look)


async def blamed(rows):
    with recipe.settings(model="weak", search="notes"):
        summary = await evaluate(research, rows, scorer="exact")
    return await blame(summary.id)


@pytest.mark.parametrize(
    ("fault", "gain"), [("rewrite", 4), ("research > retrieve", 3), ("answer", 4)]
)
async def test_a_fault_is_named_with_no_label_or_column(fault, gain):
    library(fault)
    researcher("weak", fault)
    found = await blamed(FACTS)
    assert (found.mend, found.failed) == (fault, 0)
    assert [step.gain for step in found.steps] == [gain, 0, 0]


async def test_a_search_is_not_blamed_for_a_verdict_or_an_answer_that_is_worked_out():
    async def reply(messages):
        last = messages[-1]["content"]
        return last[-2] if "Rewrite" in messages[0]["content"] else last.split()[-1][::-1]

    library()
    register_model("weak", reply)
    worked_out = [row | {"answer": row["answer"][::-1]} for row in FACTS]
    for rows in ([FACTS[0] | {"answer": "yes"}], [*worked_out[:3], FACTS[3] | {"answer": "noon"}]):
        found = await blamed(rows)
        assert (found.wrong, found.fixed, found.mend) == (1, 0, None)
        assert not next(step for step in found.steps if step.effect == "retrieve").tried


async def test_a_search_is_not_blamed_for_an_answer_that_should_have_been_declined():
    library()
    researcher("weak")
    found = await blamed([FACTS[0] | {"answer": "I don’t know"}])
    assert (found.wrong, found.mend) == (1, None)
    assert not next(step for step in found.steps if step.effect == "retrieve").tried


async def blame_of(function, rows, **script):
    async def look(query, limit):
        return [Hit("", f"The mill opened in {year}.", "notes") for year in (1901, 1902)]

    register_search("notes", look)
    with recipe.settings(search="notes"), replies(**script):
        return await blame((await evaluate(function, rows)).id, recipe=function)


@pytest.mark.parametrize(
    ("expected", "fix"),
    [
        ("1901", {"finding": "1901", "short_answer": "1901"}),
        ("I don't know", {"finding": "I don't know", "short_answer": None}),
    ],
)
async def test_a_reader_whose_result_has_fields_is_blamed_for_a_misreading(expected, fix):
    rows = [{"question": "When did the mill open?", "answer": expected}]
    found = await blame_of(search, rows, needs="fact", read=Reading("", "1902"), explain="1902")
    assert (found.mend, found.steps[0].fixes[0].result) == ("read", fix)


async def test_a_declared_step_that_is_called_in_a_loop_is_one_step():
    rows = [{"question": "Когда?", "answer": "давно"}]
    script = {"needs": "fact", "read": Reading("", "давно"), "explain": "", "basis": "guessed"}
    found = await blame_of(search, rows, **script)
    assert found.mend == "basis"
    assert [step.name for step in found.steps].count("basis") == 1


@generative(context=False)
async def opened(passages: list[Hit]) -> int | None:
    """In which year did it open?"""


async def test_an_answer_that_a_reader_could_not_give_is_not_tried():
    async def when(question: str):
        return f"in {await opened(await retrieve(question))}"

    found = await blame_of(when, [{"question": "When?", "answer": "in 1901"}], opened=None)
    assert (found.wrong, found.fixed, found.failed) == (1, 0, 0)


async def test_a_label_and_a_column_named_after_a_function_are_tried(scripted, store):
    @trace
    async def year(question: str) -> int:
        return 0

    async def date(question: str):
        return f"{await year(question)} {await recipe.agent().complete(prompt=question)}"

    scripted.replies = lambda prompt: "May"
    rows = [
        {"question": "a", "answer": "1990 May", "year": "1990"},
        {"question": "b", "answer": "0 June", "year": ""},
        {"question": "c", "answer": "2000 May", "year": "unknown"},
    ]
    summary = await evaluate(date, rows, scorer="exact")
    label(
        store, next(run for run in store.runs() if run.args["question"] == "b").id, 3, result="June"
    )
    found = await blame(summary.id, recipe=date)
    fixes = {step.name: [(fix.source, fix.result) for fix in step.fixes] for step in found.steps}
    assert fixes == {"year": [("column", 1990)], "date": [("label", "June")]}
    assert found.failed == 1


async def test_flipping_a_final_yes_or_no_explains_nothing(scripted):
    async def agree(n: int):
        return "yes" if await ask(f"{n}") else "no"

    scripted.likes = lambda prompt: ["Yes" if int(prompt) < 6 else "No"]
    rows = [{"n": n, "answer": "yes" if n % 2 else "no"} for n in range(12)]
    found = await blame((await evaluate(agree, rows)).id, recipe=agree)
    assert (found.steps[0].fixed, found.steps[0].gain, found.mend) == (6, 0, None)


async def test_the_most_probable_choice_is_tried_where_a_threshold_passed_it_over(scripted):
    async def wary(n: int):
        odds, _ = await recipe.agent().classify(prompt=f"{n}", choices=(" Yes", " No"))
        return "sure" if odds[" Yes"] > 0.95 else "unsure"

    scripted.likes = ["Yes"]
    found = await blame(
        (await evaluate(wary, [{"n": 1, "answer": "sure"}], scorer="exact")).id, recipe=wary
    )
    assert [fix.choice for fix in found.steps[0].fixes] == [" Yes"]


async def test_an_unfinished_blame_gives_no_final_advice(evaluation, ice):
    await blame(evaluation, recipe=describe, limit=45)
    assert "So far, mending ask #2 leads." in ice("blame", "--limit", 0).stdout
    await blame(evaluation, recipe=describe)
    assert "Mend ask #2 first." in ice("blame", "--limit", 0).stdout
