import enum
import io
from dataclasses import dataclass
from typing import Literal

import pytest

from ice.agents import Probabilities, register_model
from ice.errors import ModelError, UsageError
from ice.recipe import recipe
from ice.replay import fork, replay
from ice.search import Hit, retrieve
from ice.testing import UnscriptedError, scripted
from ice.tools import Context, generative
from tests.support.recipes import documents

MILL = [Hit("Mill", "The mill was built in 1902.", "mill.md:1")]


@generative(context=False, examples=[({"question": "Who owns it?", "passages": MILL}, None)])
async def read(passages: list[Hit], question: str) -> str | None:
    """Answer from the passages."""


@generative(context=False, examples=[({"ticket": "All down!"}, "yes")])
async def urgent(ticket: str) -> Probabilities[Literal["yes", "no"]]:
    """Is the customer unable to work?"""


@dataclass
class Worked:
    working: str
    answer: str | None


@generative(context=False)
async def work(question: str) -> Worked:
    """Work it out."""


async def desk(text: str) -> list:
    return [(await urgent(text)).best, await read(MILL, text)]


@pytest.fixture
def own(monkeypatch):
    """A model of the test's own, which gives `own.replies` in turn and keeps what it was sent."""

    async def reply(messages):
        reply.sent.append(messages)
        return reply.replies.pop(0)

    reply.sent, reply.replies = [], []
    register_model("own", reply)
    monkeypatch.setenv("ICE_MODEL", "own")
    return reply


async def test_a_step_stores_its_inputs_its_prompt_and_its_name(own, store):
    own.replies = ["no", "1902"]
    run = await recipe.run(desk, text="When?")
    assert run.result == ["no", "1902"]
    _, closed, classify, opened, write = store.calls(run.id)
    assert (closed.args, opened.args["question"]) == ({"ticket": "When?"}, "When?")
    assert [(call.step, call.step_number) for call in (classify, write)] == [
        ("urgent", 1),
        ("read", 1),
    ]
    assert classify.choices == ["yes", "no"]
    assert write.fields["messages"] == own.sent[1]
    assert [message["content"] for message in own.sent[1][1:]] == [
        "Passages:\n- Mill: The mill was built in 1902.\nQuestion: Who owns it?",
        "NO_ANSWER",
        "Passages:\n- Mill: The mill was built in 1902.\nQuestion: When?",
    ]


async def test_a_step_is_replayed_with_no_model_and_forked_at_either_level(own):
    own.replies = ["no", "1902"]
    run = await recipe.run(desk, text="When?")
    assert (await replay(run.id, recipe=desk, strict=True)).result == ["no", "1902"]
    for call, change, result in [
        (3, {"choose": "yes"}, ["yes", "1902"]),
        (2, {"result": {"yes": 3, "no": 1}}, ["yes", "1902"]),
        (4, {"result": "1903"}, ["no", "1903"]),
        (5, {"result": None}, ["no", None]),
    ]:
        assert (await fork(run.id, call, recipe=desk, strict=True, **change)).result == result


@pytest.mark.parametrize(
    ("reply", "value"),
    [("NO_ANSWER", None), ("**NO_ANSWER**.", None), ("None", "None"), ("A: b\n\n1. c",) * 2],
)
async def test_text_comes_through_as_it_is(own, reply, value):
    own.replies = [reply]
    assert await read(MILL, "What?") == value


@pytest.mark.parametrize(
    ("replies", "value"),
    [
        (["Working: a\nb\nAnswer: Cold Harbour: A Story"], Worked("a\nb", "Cold Harbour: A Story")),
        (["**Working:** a\n\n**Answer:** 1. x\n2. y"], Worked("a", "1. x\n2. y")),
        (["It is so. Answer: NO_ANSWER"], Worked("It is so.", None)),
        (["No labels.", '{"working": "a", "answer": "b"}'], Worked("a", "b")),
    ],
)
async def test_a_record_of_texts_is_read_from_labelled_lines(own, replies, value):
    own.replies = list(replies)
    assert await work("Why?") == value


class Size(enum.Enum):
    SMALL = "small"
    LARGE = "large"


@pytest.mark.parametrize(
    ("kind", "reply", "value"),
    [
        (bool, "no", False),
        (Size, "large", Size.LARGE),
        (Literal[1, 2] | None, "none", None),
        (Probabilities[bool], "yes", {True: 1, False: 0}),
        (list[int], "[1, 2]", [1, 2]),
    ],
)
async def test_a_result_has_its_type(own, kind, reply, value):
    @generative(context=False)
    async def step(text: str) -> kind:
        """Say."""

    own.replies = [reply]
    assert await step("x") == value


async def test_choices_can_be_given_at_run_time(own):
    @generative(context=False)
    async def team(ticket: str) -> Probabilities[str]:
        """Who should take it?"""

    own.replies = ["billing"]
    odds = await team.using(choices={"billing": "money matters", "repairs": "faults"})("Refund?")
    assert odds == {"billing": 1, "repairs": 0}
    assert "billing: money matters" in own.sent[0][0]["content"]
    with pytest.raises(UsageError, match=r"team.using\(choices"):
        await team("Refund?")


async def test_a_step_leaves_a_context_alone(own):
    own.replies = ["1902"]
    with Context() as context:
        context.history.append({"role": "user", "content": "A secret."})
        await read(MILL, "When?")
    assert len(context.history) == 1
    assert "secret" not in str(own.sent)


def test_a_wrong_example_is_refused_where_it_is_written():
    with pytest.raises(UsageError, match=r"Example 1 of read must be a pair.*passages, question"):
        read.using(examples=[({"query": "Who?"}, "Ada")])


async def test_using_takes_the_options_of_the_decorator(own):
    own.replies = ["1902"]
    examples = iter(["Look it up", ({"question": "Who?"}, "Ada")])
    other = read.using(examples=examples, name="look")
    assert (other.name, other.examples, read.examples) == ("look", ("Look it up",), ())
    assert await other(MILL, "When?") == "1902"
    assert [turn["content"] for turn in own.sent[0][1:-1]] == ["Question: Who?", "Ada"]
    with pytest.raises(UsageError, match="not one string"):
        read.using(examples="Look it up")


async def test_a_person_can_answer_steps(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("yes\n1902\nBecause.\nNO_ANSWER\n"))
    with recipe.settings(mode="human"):
        assert await desk("When?") == ["yes", "1902"]
        assert await work("Why?") == Worked("Because.", None)
    assert "Ticket: When?" in capsys.readouterr().err


@pytest.mark.model
@pytest.mark.usefixtures("tiny_model")
async def test_a_small_model_continues_examples_and_a_cut_is_never_silent(store):
    run = await recipe.run(desk, text="When was the mill built?")
    prompts = [call.fields["prompt"] for call in store.calls(run.id) if call.kind]
    assert [prompt.rpartition("\n")[2] for prompt in prompts] == ["Choice:", "Answer:"]
    assert "1902" in run.result[1]
    with pytest.raises(ModelError, match="work was cut off at 2 tokens"):
        await work.using(max_tokens=2)("Tell me all about the sea.")


async def bare(text):
    odds, _ = await recipe.agent().classify(prompt=text, choices=[" red", " blue"])
    return odds.best, await recipe.agent().complete(prompt=text)


class TestScripted:
    async def test_steps_reply_by_name(self):
        with scripted(read="1902", urgent={"yes": 1, "no": 9}) as script:
            assert await desk("When?") == ["no", "1902"]
            assert (await urgent("x"))["no"] == 0.9
        assert script.asked("urgent") == [{"ticket": "When?"}, {"ticket": "x"}]

    async def test_a_reply_may_be_a_function_a_record_or_an_error(self):
        with scripted(read=lambda question: question * 2, work=Worked("a", "b"), urgent=KeyError()):
            assert (await read(MILL, "x"), await work("y")) == ("xx", Worked("a", "b"))
            with pytest.raises(KeyError):
                await urgent("z")

    async def test_an_error_may_be_a_class_and_no_reranker_is_loaded(self, monkeypatch):
        monkeypatch.setenv("ICE_RERANKER", "local:nowhere")
        with documents(Mill="The mill is old."), scripted(urgent=KeyError):
            assert [hit.title for hit in await retrieve("mill")] == ["Mill"]
            with pytest.raises(KeyError):
                await urgent("z")

    async def test_a_bare_call_goes_by_its_function_in_a_run_or_not(self):
        with scripted(bare=iter(["blue", "one", "red", "two"])) as script:
            assert await bare("Sky") == (" blue", "one")
            assert (await recipe.run(bare, text="Rose")).result == (" red", "two")
            with pytest.raises(UnscriptedError, match="bare asked a model, but its scripted"):
                await bare("Sea")
        assert script.asked("bare")[0]["prompt"] == "Sky"

    async def test_no_real_model_is_asked_even_by_name(self):
        with scripted(), pytest.raises(UnscriptedError, match=r"scripted\(read=\.\.\.\)"):
            await read.using(model="local:nowhere.gguf")(MILL, "When?")

    async def test_no_real_embedder_is_asked_either(self):
        with scripted():
            [vector] = await recipe.agent("local:no-embedder.onnx").embed(texts=["a"])
        assert max(vector) == 1

    async def test_a_reply_that_is_no_choice_is_refused(self):
        with scripted(urgent="maybe"), pytest.raises(UsageError, match="its choices are"):
            await urgent("x")
