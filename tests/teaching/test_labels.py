import json
import shlex

import pytest

from ice.errors import IceError, UsageError
from ice.evals import evaluate
from ice.recipe import recipe
from ice.recipes.reading import Reading, explain, read
from ice.replay import fork
from ice.search import Hit
from ice.teaching import (
    contradictions,
    label,
    label_fork,
    label_rows,
    labels,
    step_accuracy,
    unlabel,
)
from ice.testing import scripted as replies


async def steer(question: str):
    odds, _ = await recipe.agent().classify(prompt=question, choices=(" up", " down", " on"))
    return odds.best.strip()


async def walk(question: str):
    return await recipe.agent().complete(prompt=await steer(question))


@pytest.fixture
def run(scripted, store):
    scripted.likes, scripted.replies = lambda prompt: ["up"], str

    async def run(question="Which way?"):
        await recipe.run(walk, question=question)
        return store.run("last").id

    return run


async def test_a_label_copies_its_call_and_can_be_replaced_and_removed(run, store):
    id = await run()
    made = label(store, id, 3, choose="DOWN")
    assert (made.step, made.inputs, made.recipe) == ("steer", {"prompt": "Which way?"}, "walk")
    assert (made.result, made.verdict, made.expected) == (" up", "corrected", " down")
    assert labels(store) == [made]
    assert label(store, id, 3, choose="up").verdict == "right"
    assert [each.verdict for each in labels(store, step="steer")] == ["right"]
    unlabel(store, id[:6], 3)
    assert labels(store) == []
    with pytest.raises(IceError, match="has no label"):
        unlabel(store, id, 3)


@pytest.mark.parametrize(
    ("call", "verdict", "message"),
    [
        (3, {"choose": "left"}, "not a choice"),
        (4, {"choose": "up"}, "not classify"),
        (4, {"result": 7}, "cannot give 7"),
        (3, {}, "one verdict"),
        (9, {"right": True}, "no call 9"),
    ],
)
async def test_a_label_that_does_not_fit_its_call_is_refused(run, store, call, verdict, message):
    with pytest.raises(IceError, match=message):
        label(store, await run(), call, **verdict)
    assert labels(store) == []


async def test_a_fork_becomes_a_label_on_the_call_that_it_changed(run, store):
    id = await run()
    with pytest.raises(UsageError, match="not a fork"):
        label_fork(store, id)
    made = label_fork(store, (await fork(id, 3, choose="on", recipe=walk)).id)
    assert (made.run, made.call, made.expected) == (id, 3, " on")


async def test_the_latest_wins_and_wrong_alone_is_no_example(run, store):
    first = label(store, await run(), 3, choose="down")
    second = label(store, await run(), 2, choose="on")
    label(store, await run(), 3, right=False)
    label(store, await run("Where now?"), 3, right=False)
    label(store, await run("And now?"), 3, right=True)
    found = labels(store)
    assert contradictions(found) == [(first, second)]
    assert label_rows(found) == [
        {"prompt": "Which way?", "expected": "on"},
        {"prompt": "And now?", "expected": "up"},
    ]
    assert step_accuracy(found)["steer"].mean == 0.2


async def test_the_commands_label_a_run_whose_label_outlives_it(run, ice):
    id = await run()
    assert "up → down" in ice("label", "last", "--result", '"down"').stdout
    assert "contradict" in ice("label", await run(), "1", "--right").stderr
    ice("prune", "--keep", "0")
    assert ice.json("runs") == []
    listed = ice.json("labels")[0]
    assert [listed[name] for name in ("step", "run", "call")] == ["walk", id, 1]
    assert json.loads(ice("labels", "--rows").stdout) == {
        "question": "Which way?",
        "expected": "up",
    }
    assert "50.0%" in ice("labels").stdout


def test_a_label_on_a_whole_run_of_dispatch_is_a_row_like_any_other(ice, tmp_path):
    ice("ask", "What is 6 * 7?")
    assert "cannot learn" not in ice("label", "last", "--result", '"42"').stderr
    rows = tmp_path / "rows.jsonl"
    rows.write_text(ice("labels", "--rows").stdout)
    assert ice.json("eval", "dispatch", str(rows))["errors"] == 0
    assert json.loads(rows.read_text()) == {"question": "What is 6 * 7?", "expected": "42"}


async def test_a_result_of_the_wrong_shape_gets_one_that_is_ready_to_edit(ice, store):
    with replies(read=Reading("Ann's mill opened in 1902.", "1902")):
        await recipe.run(read, passages=[], question="When did it close?")
    for result, answer in [
        ("I don't know", "1902"),
        ("null", "1902"),
        ('{"short_answer": null}', None),
    ]:
        done = ice("label", "last", "1", "--result", result)
        assert done.returncode == 2 and "For no answer, make short_answer null." in done.stderr
        flag = shlex.split(done.stderr.splitlines()[-1])
        assert json.loads(flag[1]) == {
            "finding": "Ann's mill opened in 1902.",
            "short_answer": answer,
        }
    assert labels(store) == []
    assert ice("label", "last", "1", *flag).returncode == 0
    assert labels(store)[0].expected["short_answer"] is None


async def test_a_fork_of_the_wrong_shape_gets_the_same_help_and_stores_no_run(ice, store):
    async def ask():
        return (await read([], "When did it close?")).short_answer

    with replies(read=Reading("It opened in 1902.", "1902")):
        run = await recipe.run(ask)
    for call in (2, 3):
        with pytest.raises(UsageError, match="make short_answer null"):
            await fork(run.id, call, result="1950", recipe=ask)
    assert store.run("last").id == run.id


async def test_text_without_its_quotes_comes_back_with_them(ice):
    with replies(explain="Pull it."):
        await recipe.run(explain, passages=[], question="How?")
    done = ice("label", "last", "1", "--result", "Don't pull it")
    assert shlex.split(done.stderr.splitlines()[-1]) == ["--result", '"Don\'t pull it"']


@pytest.mark.parametrize(
    ("step", "right", "wrong", "scorer"),
    [
        (explain, None, "Pull it.", "auto"),
        (read, Reading("No year.", None), Reading("No year.", "1902"), "auto"),
        (read, Reading("No year.", None), Reading("No year.", "1902"), "auto,field=short_answer"),
        (read, Reading("1950", "1950"), Reading("1950", None), "auto,field=short_answer"),
    ],
)
async def test_the_labels_of_a_step_that_reads_passages_are_its_data_set(
    store, step, right, wrong, scorer
):
    with replies(**{step.name: right}) as first:
        run = await recipe.run(step, passages=[Hit("Mill", "It is shut.", "a")], question="Why?")
    label(store, run.id, 2, right=True)
    for reply, score in [(right, 1), (wrong, 0)]:
        with replies(**{step.name: reply}) as again:
            summary = await evaluate(step, label_rows(labels(store)), scorer=scorer)
        assert (summary.score.mean, again.asked(step.name)) == (score, first.asked(step.name))
