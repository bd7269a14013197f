import asyncio
import enum
from pathlib import Path

import pytest
from hypothesis import given, settings, strategies as st
from pydantic import BaseModel

from ice._loading import load_recipe
from ice.cognition import (
    CortexStep,
    Signal,
    Thought,
    brainstorm,
    cognitive_step,
    compact,
    decision,
    external_dialog,
    instruction,
    internal_monologue,
    mental_query,
    query_memory,
    summarize,
)
from ice.cognition._speech import bare, bare_so_far
from ice.errors import ModelError, UsageError
from ice.recipe import recipe

ADA = CortexStep("Ada").with_memory({"role": "user", "content": "Hello"})
EXAMPLES = sorted((Path(__file__).parents[2] / "recipes" / "cognition").glob("*.py"))


class Pace(enum.Enum):
    SLOW = 1
    FAST = 2


class Mood(BaseModel):
    level: int


@pytest.mark.parametrize(
    ("step", "reply", "value", "stored"),
    [
        (external_dialog("SECRET"), 'Ada said: "Hi"', "Hi", 'Ada said: "Hi"'),
        (external_dialog("SECRET", verb="sang"), "La", "La", 'Ada sang: "La"'),
        (internal_monologue("SECRET"), '"Hm"', "Hm", 'Ada thought: "Hm"'),
        (brainstorm("SECRET"), {"ideas": ["a", "b", "a"]}, ["a", "b"], "Ada brainstormed:\na\nb"),
        (summarize("SECRET"), "Brief", "Brief", 'Ada summarized: "Brief"'),
        (instruction("SECRET"), 'Ada said: "x"', 'Ada said: "x"', 'Ada said: "x"'),
        (instruction(lambda s: "SECRET", Mood), {"level": 3}, Mood(level=3), '{"level":3}'),
    ],
)
async def test_a_step_sends_its_instruction_last_and_adds_one_entry(
    scripted, step, reply, value, stored
):
    scripted.replies = [reply]
    after = await ADA.next(step)
    assert after.value == value
    assert str(after) == f"user: Hello\nassistant: {stored}"
    last = scripted.chats[0].messages[-1]
    assert last["role"] == "system"
    assert "SECRET" in last["content"]
    assert (len(ADA), ADA.value) == (1, None)
    assert after.with_monologue("more").value == value


async def test_queries_store_the_question_and_the_answer(scripted):
    scripted.replies, scripted.likes = ["Hello"], ["no"]
    recalled = await ADA.next(query_memory("What was said?"))
    judged = await recalled.next(mental_query("It is raining"))
    assert (recalled.value, judged.value, judged.probabilities.best) == ("Hello", False, "no")
    assert [entry.content for entry in judged[1:]] == [
        'Ada recalled: "What was said?" The answer: "Hello"',
        'Ada judged: "It is raining" is false',
    ]


@pytest.mark.parametrize(
    ("choices", "label", "value"),
    [(["go", "stay"], "stay", "stay"), (Pace, "FAST", Pace.FAST), ([1, 20], "20", 20)],
)
async def test_a_decision_gives_the_choice_itself(scripted, choices, label, value):
    scripted.likes = [label]
    step = await ADA.next(decision("Picks", choices))
    assert step.value is value
    assert step[-1].content == f'Ada decided: "{label}"'
    assert step.probabilities[label] == pytest.approx(10 / 11)


@pytest.mark.parametrize(
    ("step", "options", "message"),
    [
        (decision("x", []), {}, "needs choices"),
        (decision("x", "ab"), {}, "needs choices"),
        (decision("x", ["a", "a"]), {}, "twice"),
        (external_dialog, {}, "Call one"),
        (external_dialog(), {"heat": 1}, "no option 'heat'"),
    ],
)
async def test_a_wrong_step_is_explained(step, options, message):
    with pytest.raises(UsageError, match=message):
        await ADA.next(step, **options)


async def test_a_custom_step_adds_any_number_of_entries(scripted):
    @cognitive_step
    async def gauge(mind, times):
        mood = await mind.fill(f"How is {mind.name}?", Mood)
        return Thought(mood.level, [{"role": "function", "name": "f", "content": "x"}] * times)

    scripted.replies = [{"level": 1}, {"level": 2}, "ok"]
    none, two = await ADA.next(gauge(0)), await ADA.next(gauge(2))
    assert (none.value, len(none), two.value, len(two)) == (1, 1, 2, 3)
    await two.next(external_dialog())
    assert scripted.chats[-1].messages[1] == {"role": "user", "content": "f returned: x"}


async def test_branches_never_see_each_other(scripted):
    scripted.replies = lambda prompt: prompt[-1]
    left, right = await asyncio.gather(*(ADA.next(instruction(side)) for side in "LR"))
    assert [[entry.content for entry in step] for step in (left, right)] == [
        ["Hello", "L"],
        ["Hello", "R"],
    ]


async def test_retries_stay_out_of_the_memory_and_a_failure_leaves_the_parent_usable(scripted):
    scripted.replies = lambda prompt: "not JSON"
    with pytest.raises(ModelError):
        await ADA.next(instruction("Mood?", Mood))
    scripted.replies = ["not JSON", {"level": 2}]
    step = await ADA.next(instruction("Mood?", Mood))
    assert "not JSON" in scripted.prompts[-1]
    assert str(step) == 'user: Hello\nassistant: {"level":2}'


async def test_options_hold_for_one_step(scripted):
    scripted.replies = ["a", "b"]
    step = await ADA.next(external_dialog(), max_tokens=7, temperature=0.5)
    await step.next(external_dialog())
    assert [(chat.max_tokens, chat.temperature) for chat in scripted.chats] == [(7, 0.5), (512, 0)]
    scripted.replies = ["c"]
    lost = await CortexStep("Ada", model="nonesuch").next(external_dialog(), model="fake")
    with pytest.raises(UsageError, match="nonesuch"):
        await lost.next(external_dialog())


@pytest.mark.parametrize(
    ("name", "reply", "text"),
    [
        ("Ada", ' ADA whispered softly: "Hi" ', "Hi"),
        ("Ada", "Ada: Hi", "Hi"),
        ("Ada", "I told Ada this: run", "I told Ada this: run"),
        ("Ada", "Adam said: run", "Adam said: run"),
        ("Ada", '""Hi""', '"Hi"'),
        ("Ada", 'She said "no"', 'She said "no"'),
        ("C++ (bot)", "C++ (bot) said: “Hi”", "Hi"),
        ("A.a", "Ada said: Hi", "Ada said: Hi"),
    ],
)
def test_a_reply_loses_only_its_frame(name, reply, text):
    assert bare(name, reply) == text


@settings(max_examples=300)
@given(st.lists(st.sampled_from(["Ada", "ad", " said", ":", " ", '"', "Hi", ".", "\n", "m"])))
def test_a_stream_never_has_to_take_text_back(pieces):
    reply = "".join(pieces)
    for end in range(len(reply) + 1):
        assert bare("Ada", reply).startswith(bare_so_far("Ada", reply[:end]))


async def test_a_stream_gives_bare_chunks_then_the_step(scripted):
    scripted.replies = ['Ada said: "Good morning to you."', "Next"]
    stream = ADA.stream(external_dialog())
    later = await stream.next(internal_monologue())
    chunks = [chunk async for chunk in stream]
    assert len(chunks) > 2
    assert "".join(chunks) == (await stream).value == "Good morning to you."
    assert later[-2].content == 'Ada said: "Good morning to you."'


async def test_a_stream_raises_its_failure_and_can_be_abandoned(scripted):
    with pytest.raises(IndexError):
        [chunk async for chunk in ADA.stream(external_dialog())]
    signal = Signal()
    signal.abort()
    assert await signal.race(stream := ADA.stream(external_dialog())) is None
    assert [chunk async for chunk in stream] == []
    assert len(scripted.chats) == 1


async def test_compact_folds_old_entries_into_a_summary_part_by_part(scripted):
    scripted.replies = lambda prompt: f"summary {len(scripted.prompts)}"
    talk = [{"role": "user", "content": f"{number:<50}"} for number in range(10)]
    step = CortexStep("Ada").with_memory([{"role": "system", "content": "Rules"}, *talk])
    assert await compact(step, limit=500) is step
    short = await compact(step, limit=200, keep=2)
    assert [entry.content.strip() for entry in short] == [
        "Earlier in the conversation: summary 2",
        "Rules",
        "8",
        "9",
    ]
    assert "summary 1" in scripted.prompts[1]
    huge = await compact(short.with_monologue("x" * 1000).with_monologue("y"), limit=200)
    assert [entry.content for entry in huge][1:] == ["Rules", "y"]
    assert max(map(len, scripted.prompts)) < 400


async def test_a_steps_call_shows_its_memory_and_what_it_added(scripted, store):
    async def choose():
        step = CortexStep("Ada").with_memory([{"role": "user", "content": "Hi"}] * 25)
        return (await step.next(decision("Picks", ["a", "b"]))).value

    scripted.likes = ["b"]
    _, step, model = store.calls((await recipe.run(choose)).id)
    assert (step.name, step.result["value"], model.name) == ("decision", "b", "classify")
    assert (model.parent, model.input_tokens) == (step.id, 10)
    assert step.fields["step"] == {
        "name": "Ada",
        "earlier": 5,
        "memory": [{"role": "user", "content": "Hi"}] * 20,
        "added": [{"role": "assistant", "content": 'Ada decided: "b"'}],
        "probabilities": pytest.approx({"a": 1 / 11, "b": 10 / 11}),
    }


@pytest.mark.parametrize("file", EXAMPLES, ids=lambda file: file.stem)
async def test_every_example_runs(file, caplog):
    assert (await recipe.run(load_recipe(str(file)))).result
    assert "failed" not in caplog.text


def test_a_step_can_be_forked(ice):
    run = ice.json("run", EXAMPLES[0].with_name("five_whys.py"), "--depth", 2)["run"]
    result = '{"value": "Cold", "added": [{"role": "assistant", "content": "Cold"}]}'
    assert ice.json("fork", run, 2, "--result", result)["result"][0] == "Cold"


async def test_an_empty_summary_replaces_nothing(scripted, caplog):
    scripted.replies = ['""']
    step = CortexStep("Ada").with_memory([{"role": "user", "content": "word " * 20}] * 4)
    assert await compact(step, limit=300) is step and "summary was empty" in caplog.text


async def test_the_latest_message_is_never_summarised_away(scripted):
    scripted.replies = ["They met."]
    turns = [{"role": "user", "content": text} for text in ("Hello", "word " * 100)]
    step = await compact(CortexStep("Ada").with_memory(turns), limit=100)
    assert [entry.content for entry in step][1:] == ["word " * 100] and "met" in step[0].content
