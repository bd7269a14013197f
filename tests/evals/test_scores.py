import json
from pathlib import Path
from typing import Literal

import pytest

from ice import evals
from ice.agents import Probabilities, register_model
from ice.errors import IceError, UsageError
from ice.evals import evaluate, read_rows
from ice.recipe import recipe
from ice.recipes import UNKNOWN, Answer
from ice.search import Hit, retrieve
from ice.store import export_runs, prune
from ice.testing import scripted
from ice.tools import generative
from ice.trace import add_fields, trace

FOXES = [
    {"question": f"red fox {n}", "answer": f"fox {n}", "Key": f"red fox {n}"} for n in range(8)
]
MILL = Hit("Mill", "The mill shut in 1961.", "mill.md:9")


async def echo(question):
    return question


@generative(context=False)
async def urgent(ticket: str) -> Probabilities[Literal["yes", "no"]]:
    """Is it urgent?"""


def means(summary):
    return {name: score and round(score.mean, 2) for name, score in summary.scores.items()}


async def test_scores_are_added_and_never_replaced_in_silence(store, caplog):
    first = await evaluate(echo, FOXES, scorer=["f1", "exact"], name="foxes")
    assert (means(first), first.score) == ({"f1": 0.8, "exact": 0}, first.scores["f1"])
    more = await evals.rescore(store, "foxes", "contains")
    assert list(means(more).items()) == [("contains", 1), ("f1", 0.8), ("exact", 0)]
    assert caplog.text == ""
    await evals.rescore(store, "foxes", {"scorer": lambda answer, expected: 0, "name": "f1"})
    assert "The scores of f1, 80.0%, were replaced" in caplog.text


async def test_only_like_is_compared_with_like(store):
    await evaluate(echo, FOXES, scorer="exact", name="one")
    await evaluate(echo, FOXES, scorer="contains", name="two")
    with pytest.raises(IceError, match=r"share no scorer.*has exact.*has contains"):
        evals.compare(store, "one", "two")
    await evals.rescore(store, "two", ["f1", "exact"])
    same = evals.compare(store, "one", "two")
    assert (same.scorer, same.second.score.mean, same.verdict) == ("exact", 0, None)


async def test_another_answer_column_is_another_score(store):
    await evaluate(echo, FOXES, name="one")
    assert (await evals.rescore(store, "one", answer_column="Key")).score.mean == 1
    await evaluate(echo, FOXES, answer_column="Key", name="two")
    comparison = evals.compare(store, "one", "two")
    assert (comparison.n, comparison.difference.mean) == (8, 0)
    later = await evals.rescore(store, "one", "exact")
    assert means(later) == {"exact": 0, "auto,column=Key": 1, "auto": 0}


async def test_a_comparison_says_what_differs_and_shows_text_as_text(store):
    async def cut(question, skip: int = 0):
        return "<b>" if not skip else question[skip:]

    await evaluate(cut, FOXES, name="one")
    second = await evaluate(cut, FOXES, args={"skip": 4}, name="<i>")
    comparison = evals.compare(store, "one", "last")
    assert (comparison.verdict, comparison.differences) == ("better", ["argument skip (none → 4)"])
    assert "&lt;b&gt;" in comparison._repr_html_()
    assert "&lt;i&gt;" in second._repr_html_()


async def test_what_was_masked_keeps_its_score(store, caplog):
    async def url(question):
        return f"postgres://app:wrong-example-{question}@db/main"

    rows = [{"question": "1", "answer": "postgres://app:right-example-1@db/main"}]
    await evaluate(url, rows, scorer="exact,name=password")
    again = await evals.rescore(store, "last", ["exact,name=password", "f1"])
    assert means(again) == {"password": 0, "f1": None}
    assert "masked" in caplog.text


async def test_a_field_is_scored_once_it_is_named(store, caplog):
    async def cited(question):
        return {"text": question, "sources": ["a.md:9"]}

    rows = [{"question": text, "answer": 9} for text in ("9", "I don't know.")]
    assert (await evaluate(cited, rows)).score.mean == 0
    assert "--scorer auto,field=text" in caplog.text
    assert (await evals.rescore(store, "last", "auto,field=text")).score.mean == 0.5
    assert [row.declined for row in read_rows(store, "last")] == [False, True]


async def test_steps_and_retrieval_have_scores_of_their_own(store):
    @trace
    async def rewrite(question):
        return question.removeprefix("about ")

    async def look(question):
        await retrieve(await rewrite(question))
        return 1 / 0

    lines = [{"title": title, "text": f"The {title} is old."} for title in ("mill", "pond")]
    Path("docs.jsonl").write_text("\n".join(map(json.dumps, lines)))
    rows = [
        {"question": "about mill", "query": "mill", "titles": ["Mill", "Barn"]},
        {"question": "on pond", "query": "pond", "titles": ["pond"]},
        {"question": "barn", "query": "", "titles": None},
    ]
    scorers = ["auto,step=rewrite,column=query,name=query", "recall,column=titles,name=found"]
    with recipe.settings(search="docs:docs.jsonl"):
        summary = await evaluate(look, rows, scorer=scorers)
    assert (
        means(summary) == means(await evals.rescore(store, "last")) == {"query": 0.5, "found": 0.75}
    )


async def test_a_scorer_in_a_file_imports_its_neighbour_and_needs_no_answers():
    Path("scoring").mkdir()
    Path("scoring/scoring_rules.py").write_text("def fits(text, part): return part in text")
    Path("scoring/mine.py").write_text(
        "def score(answer, expected, row):\n"
        "    from scoring_rules import fits\n"
        "    return fits(answer, row['part'])"
    )
    rows = [{"question": "fox", "part": part} for part in "fz"]
    assert (await evaluate(echo, rows, scorer="scoring/mine.py:score")).score.mean == 0.5


async def test_a_judge_takes_a_rubric_and_its_calls_stay_with_the_row(store):
    Path("rubric.md").write_text("Short, and kind.")
    with scripted(agrees="no", meets=lambda reply, **_: "yes" if "0" in reply else "no"):
        scorers = ["judge,rubric=rubric.md,name=kind", "judge"]
        summary = await evaluate(echo, FOXES[:2], scorer=scorers)
    assert means(summary) == {"kind": 0.5, "judge": 0}
    row, _ = read_rows(store, "last")
    assert store.run(row.judged["kind"]).args["rubric"] == "Short, and kind."
    assert (store.run(row.run).calls, summary.tokens) == (1, 0)
    assert prune(store, keep=1).runs == []
    export_runs(store, [summary.id], "all.jsonl")
    assert Path("all.jsonl").read_text().count('"table":"runs"') == 6


async def test_a_model_that_fails_easy_cases_is_no_judge(store):
    async def agreeable(messages):
        return "yes"

    register_model("agreeable", agreeable)
    with pytest.raises(IceError, match="got 3 of 6 easy cases wrong"):
        await evaluate(echo, FOXES, scorer="judge:agreeable")
    assert store.runs() == []


async def test_a_judge_is_checked_against_verdicts_on_the_rows_of_an_output(store):
    await evaluate(echo, FOXES[:4])
    rows = [row | {"verdict": n % 2} for n, row in enumerate(evals.records(store, "last"))]
    with scripted(agrees=lambda references, **_: "no" if references == ["fox 0"] else "yes"):
        assert (await evaluate("ice.evals:judge", rows, answer_column="verdict")).score.mean == 0.75


async def test_support_is_judged_only_where_there_is_an_answer(store):
    async def cite(question):
        return Answer(question, sources=[MILL] * (question != "uncited"))

    rows = [{"question": text} for text in ("1961", "1902", "uncited", UNKNOWN)]
    with scripted(supports=lambda passages, reply, **_: "yes" if reply in passages[0] else "no"):
        summary = await evaluate(cite, rows, scorer="supported")
    assert [row.score for row in read_rows(store, "last")] == [1, 0, 0, None]
    assert (summary.score.n, summary.declined) == (3, 1)


@pytest.mark.parametrize("whole", [True, False])
async def test_a_threshold_is_checked_on_rows_that_did_not_choose_it(store, whole):
    async def triage(ticket):
        add_fields(queue="north")
        return (await urgent(ticket)).best

    rows = [{"ticket": str(n), "answer": "yes" if n >= 10 else "no"} for n in range(40)]
    with scripted(urgent=lambda ticket: {"yes": 6 if int(ticket) < 10 else 36, "no": 4}):
        summary = await evaluate(urgent if whole else triage, rows)
    curve = evals.coverage(store, summary.id, 0.99)
    assert [(p.coverage, p.accuracy) for p in curve.points] == [(0.75, 1), (1, 0.75)]
    assert (curve.threshold, curve.checked.mean) == (pytest.approx(0.9), 1)
    assert curve.checked.n == 20 * curve.checked_coverage
    record = next(evals.records(store, summary.id))
    assert record["probabilities"] == pytest.approx({"yes": 0.6, "no": 0.4})
    assert record["fields"] == (None if whole else {"queue": "north"})


async def test_declined_answers_are_counted_apart(store):
    async def sure(question):
        return Answer(question, confidence=0.5)

    rows = [{"question": text, "answer": "a"} for text in ("a", "b", UNKNOWN, UNKNOWN)]
    summary = await evaluate(sure, rows)
    assert "1 wrong, 2 declined, 0 failed" in summary.counts
    [point] = evals.coverage(store, "last").points
    assert (point.threshold, point.coverage, point.accuracy) == (0.5, 0.5, 0.5)


async def test_an_export_replays_whole_and_names_the_rows_whose_prompts_changed(store):
    wording = {}

    async def ask(question):
        return await recipe.agent().complete(prompt=wording.get(question, question))

    export_runs(store, [(await evaluate(ask, FOXES, id_column="answer")).id], "all.jsonl")
    assert (await evals.replay_rows(Path("all.jsonl"), recipe=ask)).changed == []
    wording["red fox 3"] = "grey fox 3"
    done = await evals.replay_rows(Path("all.jsonl"), recipe=ask)
    assert (done.n, [row.id for row in done.changed]) == (8, ["fox 3"])
    assert "[-red-]" in done.changed[0].change
    with pytest.raises(IceError, match="was imported"):
        await evals.replay_rows(Path("all.jsonl"))


@pytest.mark.parametrize(
    ("scorer", "message"),
    [
        ("f1,rubric=Be kind", "Only the judge"),
        ("judge,rubric=gone.md", "Cannot read gone.md"),
        ("f1,column=gone", "no column 'gone'"),
        ("f1,feild=text", "There is no scorer"),
        (["f1,name=a", "exact,name=a"], "Two scorers are called a"),
    ],
)
async def test_a_wrong_scorer_is_refused_before_any_row(store, scorer, message):
    with pytest.raises(UsageError, match=message):
        await evaluate(echo, FOXES, scorer=scorer)
    assert store.runs() == []


async def test_a_running_evaluation_says_how_long_it_has_taken(store):
    seen = []

    def watch(progress):
        seen.append(evals.summarize(store, progress.id).seconds)

    await evaluate(echo, FOXES, on_progress=watch)
    assert 0 < seen[0] < seen[-1]


async def test_contains_finds_a_name_in_code_but_not_a_longer_one(store):
    replies = ["Call `click.confirm('Go on?')`.", "Use click.confirmation_option()."]
    rows = [{"question": reply, "answer": "click.confirm"} for reply in replies]
    summary = await evaluate(echo, rows, scorer="contains")
    assert [row.score for row in read_rows(store, summary.id)] == [1, 0]
