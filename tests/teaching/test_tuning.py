import json
import logging
import random
import re
from pathlib import Path
from typing import Literal

import httpx2
import pytest

from ice.agents import register_model
from ice.errors import BudgetError, IceError, UsageError
from ice.evals import evaluate, read_rows
from ice.recipe import recipe
from ice.recipes import ACTIONS, route
from ice.replay import fork, replay
from ice.serving import create_app
from ice.store import Store, export_runs, import_runs
from ice.teaching import describe, estimate, label, label_rows, labels, tune
from ice.tools import generative
from tests.support.llama_server import TINY

TOPICS = {
    "billing": ["invoice", "refund", "charge"],
    "delivery": ["parcel", "courier", "late"],
    "account": ["password", "login", "profile"],
}
PROMPT = "Sort the message.\nMessage: {}\nTopic:"


def messages(count, start=0):
    draw = random.Random(start)
    topics = [list(TOPICS)[n % 3] for n in range(count)]
    return [
        {"text": f"{' '.join(draw.sample(TOPICS[topic], 2))} n{start + n}", "answer": topic}
        for n, topic in enumerate(topics)
    ]


async def odds_for(text: str):
    choices = [f" {topic}" for topic in TOPICS]
    return (await recipe.agent().classify(prompt=PROMPT.format(text), choices=choices))[0]


async def triage(text: str):
    return (await odds_for(text)).best.strip()


@pytest.fixture
def asked(monkeypatch):
    """A model that always leans to the first choice, and shouts only if it is shown how."""
    asked = []

    async def weigh(messages, choices):
        asked.append(messages)
        return [3, *[1] * (len(choices) - 1)]

    async def reply(messages):
        asked.append(messages)
        word = messages[-1]["content"].split()[-1]
        shown = len(messages) > 2 or "capitals" in messages[0]["content"]
        return word.upper() if shown or word.endswith("0") else word

    register_model("leaning", reply, weigh=weigh)
    monkeypatch.setenv("ICE_MODEL", "leaning")
    monkeypatch.setenv("ICE_EMBEDDING_MODEL", "fake")
    return asked


@pytest.fixture
async def tuned(asked):
    return await tune(triage, messages(45), output="t.json")


async def score(function, rows, **settings):
    with recipe.settings(**settings):
        return (await evaluate(function, rows, scorer=lambda got, wanted: got == wanted)).score.mean


async def last_call(store, text, **settings):
    with recipe.settings(**settings):
        await recipe.run(triage, text=text)
    return next(call for call in store.calls("last") if call.choices)


async def test_a_bare_classify_learns_from_final_answers_with_one_call_a_row(tuned, asked, store):
    assert len(asked) == estimate(store, "last").calls == 45
    assert (tuned.before.n, round(tuned.before.mean, 2)) == (45, 0.33)
    assert tuned.after.mean > 0.9
    assert tuned.difference.low > 0.3
    assert await score(triage, messages(30, 100), tuning="t.json") > 0.9
    assert all(turns[-1]["content"].count("Message:") == 1 for turns in asked)
    [step] = json.loads(Path("t.json").read_text())["steps"]
    assert (step["head"], step["tail"]) == ("Sort the message.\nMessage: ", "\nTopic:")


async def test_the_trace_has_both_probabilities_and_the_cache_only_the_raw(tuned, store):
    call = await last_call(store, "parcel late", tuning="t.json")
    assert call.result["probabilities"][" delivery"] > 0.8
    assert call.fields["tuning"]["raw"]["probabilities"][" delivery"] == pytest.approx(0.2)
    plain = await last_call(store, "parcel late")
    assert (plain.served, plain.result) == ("cache", call.fields["tuning"]["raw"])


async def test_under_its_threshold_a_step_is_unsure(tuned):
    with recipe.settings(tuning="t.json"):
        clear, vague = [await recipe.run(odds_for, text=t) for t in ("parcel late courier", "hm")]
    assert (clear.result.unsure, vague.result.unsure) == (False, True)


async def test_a_run_keeps_its_tuning_and_a_forced_choice_is_not_adjusted(tuned, store):
    call = await last_call(store, "parcel late", tuning="t.json")
    Path("t.json").unlink()
    assert (await replay(call.run, strict=True)).result == "delivery"
    assert (await fork(call.run, call.id, choose="account")).result == "account"
    with recipe.settings(tuning="none"):
        assert (await replay(call.run, strict=True)).result == "billing"


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ('"model": "leaning"', '"model": "other"', "for the model other"),
        ('"answered_by": "leaning"', '"answered_by": "other"', "on the model other"),
        ('"embedder": "fake"', '"embedder": "other"', "needs the embedder other"),
        ("Sort the message", "File the message", "odds_for has changed"),
        ('"odds_for"', '"vanished"', "vanished, which the recipe does not have"),
    ],
)
async def test_a_tuning_for_something_else_is_named_and_not_applied(tuned, caplog, old, new, named):
    Path("t.json").write_text(Path("t.json").read_text().replace(old, new))
    with recipe.settings(tuning="t.json"), caplog.at_level(logging.WARNING, "ice"):
        assert (await recipe.run(triage, text="parcel late")).result == "billing"
    assert named in caplog.text


async def test_a_damaged_tuning_is_refused(tuned):
    text = Path("t.json").read_text()
    unknown_choice = text.replace('" billing": [', '" other": [')
    for damaged in (text[:-40], text.replace('"trust"', '"run"'), unknown_choice, "[]"):
        Path("t.json").write_text(damaged)
        with pytest.raises(UsageError, match="damaged"), recipe.settings(tuning="t.json"):
            await recipe.run(triage, text="parcel late")


async def test_nothing_is_kept_from_answers_that_are_noise(asked):
    draw = random.Random(0)
    rows = [row | {"answer": draw.choice(list(TOPICS))} for row in messages(60)]
    found = await tune(triage, rows, output="t.json")
    assert (found.after, found.steps) == (found.before, [])
    assert "Not kept: calibration" in found.notes[0]


async def test_a_correction_applies_however_few_the_rows_and_after_an_edit(
    asked, store, monkeypatch
):
    for text in ("who am I", "thanks"):
        label(store, (await last_call(store, text)).run, 3, choose="account")
    monkeypatch.setitem(globals(), "PROMPT", "Which team should read this?\n{}\nTeam:")
    found = await tune(triage, output="t.json")
    assert found.after is None
    assert "Too few rows" in found.notes[0]
    rows = [{"text": "who am I", "answer": "account"}, {"text": "hello", "answer": "billing"}]
    assert await score(triage, rows, tuning="t.json") == 1


async def test_feedback_on_a_whole_run_is_a_correction(asked, store):
    with pytest.raises(UsageError, match="nothing to learn from"):
        await tune(triage, output="t.json")
    label(store, (await last_call(store, "who am I")).run, result="account")
    await tune(triage, output="t.json")
    assert await score(triage, [{"text": "who am I", "answer": "account"}], tuning="t.json") == 1


async def test_approving_a_corrected_result_keeps_the_correction(asked, store):
    label(store, (await last_call(store, "who am I")).run, 3, choose="account")
    await tune(triage, output="t.json")
    label(store, (await last_call(store, "who am I", tuning="t.json")).run, 3, right=True)
    assert (await tune(triage, output="t.json")).steps[0].changes[0].endswith("→ account")


async def test_labels_on_the_rows_do_not_flatter_the_score(asked, store):
    rows = [{"text": f"n{n}", "answer": "account" if n % 2 else "billing"} for n in range(20)]
    for row in rows:
        label(store, (await last_call(store, row["text"])).run, 3, choose=row["answer"])
    assert (await tune(triage, rows, output="t.json")).after.mean < 0.8
    assert await score(triage, rows, tuning="t.json") == 1


async def test_a_budget_stops_it_and_no_call_is_paid_for_twice(asked):
    with recipe.settings(budget_calls=10, concurrency=1), pytest.raises(BudgetError):
        await tune(triage, messages(21), output="t.json")
    assert (len(asked), Path("t.json").exists()) == (10, False)
    await tune(triage, messages(21), output="t.json")
    assert len(asked) == 21


async def test_the_cost_is_said_before_any_call(asked, caplog):
    def said():
        return [each.message for each in caplog.records if "model calls" in each.message]

    with caplog.at_level(logging.INFO, "ice"):
        with recipe.settings(budget_calls=0), pytest.raises(BudgetError):
            await tune(triage, messages(12), output="t.json")
        assert ("from 12 to about" in said()[0], asked) == (True, [])
        await tune(triage, messages(12), output="t.json")
        assert "first rows, tuning on 12 rows takes about 12 model calls" in said()[-1]
        with recipe.settings(budget_calls=0), pytest.raises(BudgetError):
            await tune(triage, messages(30, 100), output="t.json")
    assert said()[-1].startswith("Going by evaluation")
    assert ("about 30 model calls" in said()[-1], len(asked)) == (True, 12)


@generative(context=False)
async def team(text: str) -> Literal["warehouse", "office"]:
    """Who should read this?"""


@generative(context=False)
async def desk(text: str) -> Literal["billing", "account"]:
    """Which desk should read this?"""


async def two_steps(text: str):
    return await desk(text) if await team(text) == "office" else "delivery"


async def test_a_step_that_the_model_never_reached_learns_from_final_answers_too(asked):
    found = await tune(two_steps, messages(36), output="t.json")
    assert {step.name for step in found.steps} == {"team", "desk"}
    assert await score(two_steps, messages(30, 100), tuning="t.json") > 0.9


@generative(context=False)
async def shout(word: str) -> str:
    """Repeat the word."""


async def announce(word: str):
    return f"{await shout(word)}!"


def words(count, start=0):
    return [{"word": f"w{n}", "answer": f"W{n}!"} for n in range(start, start + count)]


def same(got, wanted):
    return got == wanted


async def test_a_declared_step_gets_examples_from_its_right_runs(asked, store):
    found = await tune(announce, words(60), output="t.json", scorer=same)
    assert (found.after.mean, found.after.n) == (1, 30)
    assert found.before.mean < 0.3
    assert all("0 → W" in change for change in describe(Path("t.json").read_text())[0].changes)
    assert await score(announce, words(5, 101), tuning="t.json") == 1
    assert "added" in list(store.calls("last"))[-1].fields["tuning"]["changes"][0]


@generative(context=False)
async def define(word: str) -> str | None:
    """Define the word, if it is one."""


async def test_a_step_that_may_give_nothing_learns_to_decline_that_way():
    async def look_up(word: str):
        return await define(word) or "I don't know"

    async def reply(messages):
        return "NO_ANSWER" if len(messages) > 2 else "A bird."

    register_model("guessing", reply)
    rows = [row | {"answer": "I don't know"} for row in words(20)]
    with recipe.settings(model="guessing"):
        found = await tune(look_up, rows, output="t.json")
    assert {change.partition(" → ")[2] for change in found.steps[0].changes} == {"null"}


async def test_a_stronger_model_rewrites_instructions_from_the_failures(asked):
    async def advise(messages):
        return "Repeat it in capitals." if "right final answer" in messages[-1]["content"] else "?"

    register_model("wise", advise)
    rows = [row for row in words(20) if not row["word"].endswith("0")]
    assert not (await tune(announce, rows, output="t.json", scorer=same)).steps
    found = await tune(announce, rows, output="t.json", scorer=same, stronger="wise")
    assert found.steps[0].changes == [
        "- instructions: Repeat the word.",
        "+ instructions: Repeat it in capitals.",
    ]
    assert await score(announce, words(5, 101), tuning="t.json") == 1


async def test_a_few_corrections_of_a_declared_step_are_its_examples(asked, store):
    for word, verdict in (("tea", {"result": "TEA"}), ("jam", {"right": False})):
        label(store, (await recipe.run(announce, word=word)).id, 2, **verdict)
    found = await tune(announce, output="t.json")
    assert found.steps[0].changes == ["+ example: word: tea → TEA", "correction: word: tea → TEA"]
    assert await score(announce, words(3, 101), tuning="t.json") == 1


async def test_no_key_reaches_the_file_and_no_other_file_is_replaced(asked, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-" + "a1B2" * 10)
    rows = messages(30)
    rows[0]["text"] += f" {key}"
    await tune(triage, rows, output="t.json")
    assert key not in Path("t.json").read_text()
    Path("notes.json").write_text("{}")
    with pytest.raises(IceError, match="is not a tuning"):
        await tune(triage, rows, output="notes.json")


def test_the_commands_tune_show_and_apply(ice):
    Path("sort.py").write_text(f"""
from ice.recipe import recipe

async def sort(text: str):
    prompt = f"Text: {{text}}\\nTopic:"
    odds, _ = await recipe.agent().classify(prompt=prompt, choices={list(TOPICS)})
    return odds.best
""")
    Path("rows.json").write_text(json.dumps(messages(30)))
    done = ice("tune", "sort.py", "rows.json", "--output", "t.json", "--json")
    found = json.loads(done.stdout)
    assert "about 30 model calls" in done.stderr
    assert (found["file"], found["after"]["mean"] > found["before"]["mean"]) == ("t.json", True)
    assert "Kept: calibration" in ice("tune", "--from", "last", "-o", "t.json").stdout
    assert "vote: of 30 labelled inputs" in ice("tuning", "t.json").stdout
    assert ice.json("eval", "sort.py", "rows.json", "--tuning", "t.json")["score"]["mean"] == 1


def test_tuning_from_an_evaluation_keeps_the_arguments_that_are_not_given_again(ice, store):
    Path("join.py").write_text("""
from ice.recipe import recipe

async def join(text, left, right):
    await recipe.agent().complete(prompt=text)
    return left + text + right
""")
    Path("rows.json").write_text('[{"text": "b", "answer": "abz"}]')
    ice.json("eval", "join.py:join", "rows.json", "--arg", "left=a", "--arg", "right=c")
    ice.json("tune", "--from", "last", "--arg", "right=z", "-o", "t.json")
    assert [row.answer for row in read_rows(store, "last")] == ["abz"]


async def test_an_export_carries_the_tuning_and_the_labels(tuned, store, tmp_path):
    call = await last_call(store, "parcel late", tuning="t.json")
    made = label(store, call.run, call.id, right=True)
    export_runs(store, [call.run], "run.jsonl")
    Path("t.json").unlink()
    with Store(tmp_path / "other") as other:
        import_runs(other, "run.jsonl")
        assert labels(other) == [made]
    assert (await replay(Path("run.jsonl"), recipe=triage, strict=True)).result == "delivery"


async def test_a_server_and_a_resume_hold_to_the_tuning_and_the_later_label(asked, store):
    for choice in ("delivery", "account"):
        label(store, (await last_call(store, "who am I")).run, 3, choose=choice)
    await tune(triage, output="t.json")
    rows = [{"text": text, "answer": "account"} for text in ("a", "b", "who am I")]
    with recipe.settings(tuning="t.json", concurrency=1):
        app = create_app(triage, token="a-token-of-ours")
        with recipe.settings(budget_calls=1), pytest.raises(BudgetError):
            await evaluate(triage, rows)
    with recipe.settings(tuning="none"), pytest.raises(UsageError, match="tuning"):
        await evaluate(triage, rows, resume="last")
    with recipe.settings(tuning="t.json"):
        assert round(3 * (await evaluate(triage, rows, resume="last")).score.mean) == 1
    Path("t.json").unlink()
    headers = {"Authorization": "Bearer a-token-of-ours"}
    async with httpx2.AsyncClient(transport=httpx2.ASGITransport(app), headers=headers) as client:
        served = await client.post("http://127.0.0.1/runs", json={"text": "who am I"})
    assert served.json()["result"] == "account"


async def test_a_steps_labels_are_a_data_set_for_it_alone(asked, store):
    for word, right in (("w0", "W0"), ("tea", "TEA")):
        label(store, (await recipe.run(announce, word=word)).id, 2, result=right)
    assert await score(shout, label_rows(labels(store, step="shout"))) == 0.5


async def test_the_router_is_tuned_with_the_choices_that_it_is_given(asked, store):
    label(store, (await recipe.run(route, question="Is it fair?")).id, choose="reasoning")
    [step] = (await tune(route, output="t.json")).steps
    assert (step.name, step.choices) == ("choose_action", [action.name for action in ACTIONS])
    with recipe.settings(tuning="t.json"):
        assert (await recipe.run(route, question="Is it fair?")).result == "reasoning"
        assert (
            await recipe.run(route, question="Is it fair?", actions=ACTIONS[::2])
        ).result == "search"


@generative(
    context=False,
    examples=[({"word": "ice"}, "cold")],
    extra_examples=[({"word": "fire"}, "hot")],
)
async def feel(word: str) -> Literal["hot", "cold"]:
    """Is it hot or cold?"""


@pytest.mark.model
async def test_a_small_model_sees_corrections_once_and_after_every_other_example(store):
    with recipe.settings(model=f"local:{TINY}"):
        first = await recipe.run(feel, word="snow")
        label(store, first.id, choose="hot" if first.result == "cold" else "cold")
        await tune(feel, output="t.json")
        with recipe.settings(tuning="t.json"):
            run = await recipe.run(feel, word="lava")
    [call] = (call for call in store.calls(run.id) if call.choices)
    assert re.findall(r"Word: (\w+)", call.fields["prompt"]) == ["ice", "fire", "snow", "lava"]
