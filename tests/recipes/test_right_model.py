"""A model that is always right gets its answer through every recipe, unchanged."""

import inspect
import json
import shutil
from pathlib import Path

import pytest

from ice import recipes
from ice.agents import register_model
from ice.recipe import recipe

CASES = [
    ("Can you tell me who designed the tower?", "Gustave Eiffel"),
    (
        "How do I make tea?",
        "Here are the steps:\n\n1. Boil water.\n2. Steep for 3 minutes.\n3. Pour",
    ),
    ("What are the primary colours?", "They are:\n- red\n- yellow\n- blue"),
    ("Which novel did she write?", "Cold Harbour: A Story (1994)"),
    ("Was ist die Hauptstadt des Landes?", "Die Hauptstadt ist Wien."),
    ("战争是哪一年结束的？", "1945年"),
    ("Who wrote it?\nJ. K. Rowling\nC. S. Lewis", "Neither"),
    ("Is the default None?", "None"),
    ("Set me a quiz.", "What is 2 + 2? Answer: 4\nWhat is 3 + 3? Answer: 6"),
    ("Between Oslo and Bergen, which is wetter?", "Bergen"),
]
NAMES = [name for name in recipes.__all__ if name.islower() and name != "route"]


def always_right(question, answer, action):
    """It writes each step's reply as text, so that reading the reply is tested too."""

    async def reply(messages):
        instructions = messages[0]["content"]
        for sign, text in {
            "Python program": f"answer = {answer!r}\nstr(answer)",
            "one link at a time": "Known: It is plain.\nRemaining question: What comes first?"
            f"\nShort answer: {answer}",
            "simpler ones": json.dumps(["What comes first?", "What follows #1?"]),
            "rival answers": f"First: {answer}\nSecond: Something else",
            "Short answer:": f"Finding: It is there.\nShort answer: {answer}",
            "Reasoning:": f"Reasoning: It is plain.\nAnswer: {answer}",
        }.items():
            if sign in instructions:
                return text
        return answer

    async def weigh(messages, choices):
        right = (action, "yes", "first", "stated", "explanation" if "\n" in answer else "fact")
        return [1.0 if choice.strip() in right else 0.01 for choice in choices]

    register_model("right", reply, weigh=weigh)
    Path("notes.md").write_text(f"{question} What comes first? It follows.", encoding="utf-8")
    return recipe.settings(model="right", embedding_model="fake", search="docs:notes.md")


@pytest.mark.parametrize("name", NAMES)
async def test_the_answer_comes_through(name):
    function = getattr(recipes, name)
    takes = inspect.signature(function).parameters
    paper = {"paper": Path("notes.md")} if "paper" in takes else {}
    for question, answer in CASES:
        for action in ("search", "reasoning") if name == "dispatch" else ("search",):
            with always_right(question, answer, action):
                assert await function(question, **paper) == answer


@pytest.mark.parametrize("name", NAMES)
async def test_a_copy_of_its_file_runs_and_imports_nothing_private(name):
    source = Path(inspect.getfile(inspect.unwrap(getattr(recipes, name))))
    assert "._" not in "".join(line for line in source.read_text().splitlines() if "import" in line)
    function = recipe.load(f"{shutil.copy(source, 'mine.py')}:{name}")
    paper = {"paper": Path("notes.md")} if "paper" in inspect.signature(function).parameters else {}
    with always_right(*CASES[0], "search"):
        assert await function(CASES[0][0], **paper) == CASES[0][1]


@pytest.mark.parametrize("words", ["I don't know.", "I don’t know", "No answer", "NO\\_ANSWER"])
async def test_a_reader_that_declines_in_words_is_not_cited(words):
    with always_right("Who came first?", words, "search"):
        answer = await recipes.dispatch("Who came first?")
    assert (answer, answer.sources) == (recipes.UNKNOWN, ())
