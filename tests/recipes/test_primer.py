"""Programs written against ICE's names, as the Primer's samples are."""

import json
from pathlib import Path

import pytest

from ice.recipe import recipe
from ice.recipes.primer.answer_by_dispatch.prompt import action_types, make_action_selection_prompt
from ice.recipes.primer.debate.prompt import initialize_debate, render_debate_prompt
from ice.recipes.primer.subquestions import ask_subquestions
from ice.testing import scripted

PROGRAM = """
from fvalues import F

from ice.agents.base import Agent
from ice.paper import Paper, Paragraph
from ice.recipe import recipe
from ice.recipes.primer.amplify_one.utils import *
from ice.recipes.primer.answer_by_dispatch.prompt import *
from ice.recipes.primer.debate.prompt import *
from ice.recipes.primer.qa import answer
from ice.recipes.primer.subquestions import ask_subquestions
from ice.recipes.primer.verify.last import check_step
from ice.recipes.primer.verify.utils import *
from ice.utils import map_async


async def speak(agent: Agent, name: Name, debate: Debate) -> Turn:
    text: Message = await agent.complete(prompt=render_debate_prompt(name, debate, 1), stop='"')
    return name, text


async def read(paragraph: Paragraph, question: Question) -> tuple[Question, Answer]:
    return question, await answer(context=str(paragraph), question=question)


async def everything(paper: Paper, by: QuestionRecipe, question: str = DEFAULT_QUESTION):
    subs: Subs = await map_async(paper.paragraphs, lambda each: read(each, question))
    turn = await speak(recipe.agent(), "Alice", initialize_debate(question) + my_debate)
    action: Action = action_types[1]
    return {
        "subs": len(subs),
        "prompt": make_qa_prompt(question, subs),
        "debate": render_debate([turn], "Alice"),
        "steps": render_steps(DEFAULT_STEPS),
        "check": await check_step(question=question, steps=DEFAULT_STEPS),
        "parts": await ask_subquestions(question=question),
        "sums": [await action.recipe(question="sqrt(2^8)"), await by("1 + 1")],
    }


recipe.main(everything)
"""


def test_a_program_in_the_style_of_ice_runs(ice):
    Path("program.py").write_text(PROGRAM)
    Path("paper.txt").write_text("One.\n\nTwo.\n\nThree.")
    flags = ["--paper", "paper.txt", "--by", "computation", "--question", "Who?", "--mode", "fake"]
    done = ice.python("program.py", *flags, "--json")
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)["result"]
    assert (result["subs"], result["sums"]) == (3, ["16.0", "2"])
    assert result["prompt"].endswith('Question: "Who?"\nAnswer: "')
    assert result["debate"].startswith('You: "')
    assert result["steps"].splitlines()[1].startswith("2. ")
    assert 0 < result["check"] < 1
    assert result["parts"]
    assert "--paper FILE" in ice.python("program.py", "-h").stdout


def test_the_prompts_end_where_the_samples_expect():
    assert [action.name for action in action_types] == ["Web search", "Computation", "Reasoning"]
    assert make_action_selection_prompt("Why?").endswith("Why? => #")
    assert render_debate_prompt("Bob", initialize_debate("Why?"), 2).endswith('no."\nYou: "')


@pytest.mark.model
@pytest.mark.usefixtures("small_model")
async def test_a_small_model_tells_the_numbered_actions_apart():
    questions = ["Who composed The Magic Flute?", "What is 48 * 13?", "Is it ever right to lie?"]
    for number, question in zip("123", questions, strict=True):
        prompt = make_action_selection_prompt(question)
        probabilities, _ = await recipe.agent().classify(prompt=prompt, choices=tuple("12345"))
        assert probabilities.best == number


async def test_subquestions_have_no_blanks_and_need_no_other_answer():
    with scripted(split=["Is -5 odd?", " ", "Why?", "And #1?"]):
        assert await ask_subquestions("Well?") == ["Is -5 odd?", "Why?"]


async def test_a_number_sign_in_the_question_is_only_text():
    with scripted(split=["Who is the #1 seed?", "Is #2 fit?"]):
        assert await ask_subquestions("Will the #1 seed win?") == ["Who is the #1 seed?"]


def test_a_person_is_asked_once_about_a_text(ice):
    flags = ["--context", "It rained.", "--question", "What fell?", "--mode", "human"]
    done = ice("run", "ice.recipes.primer.qa:answer", *flags, input='Some "Rain"\n')
    assert (done.returncode, done.stdout) == (0, 'Some "Rain"\n')


def test_a_file_that_cannot_be_read_fails_with_its_cause(ice):
    Path("files.py").write_text(
        "from ice.paper import Paper\n"
        "class Notes:\n    load = staticmethod(open)\n"
        "async def read(paper: Paper = None, notes: Notes = None): ..."
    )
    Path("cut.pdf").write_text("%PDF-1.4")
    for flags, message in [
        (["--paper", "cut.pdf"], "Error: cut.pdf is damaged"),
        (["--notes", "gone"], "Error: Cannot read gone: No such file"),
    ]:
        done = ice("run", "files.py", *flags)
        assert (done.returncode, done.stderr[: len(message)]) == (1, message)
