"""Every shipped recipe replays from its stored run alone."""

import inspect
import shutil
from pathlib import Path

import pytest

from ice import recipes
from ice._loading import load_recipe
from ice.paper import Paper
from ice.recipe import recipe
from ice.recipes import amplify, direct
from ice.replay import ReplayError, diff, replay
from ice.store import export_runs

SHIPPED = [name for name in recipes.__all__ if name.islower()]
NOTES = "Marie Curie was born in Warsaw.\n\nWarsaw is in Poland.\n\nParis is in France.\n"
OWN = """
from ice.recipe import recipe

async def direct(question: str) -> str:
    return await recipe.agent().complete(prompt=f"Mine: {question}")
"""


@pytest.mark.parametrize("name", SHIPPED)
async def test_it_needs_neither_its_documents_nor_the_cache(name, store):
    Path("docs").mkdir()
    Path("docs/notes.txt").write_text(NOTES)
    function = load_recipe(name)
    args = {"question": "17 * 23" if name == "computation" else "Where was Marie Curie born?"}
    if "paper" in inspect.signature(function).parameters:
        args["paper"] = Paper.load("docs/notes.txt")
    with recipe.settings(search="docs:docs"):
        run = await recipe.run(function, **args)
    shutil.rmtree("docs")
    with recipe.settings(cache=False):
        again = await replay(run.id, strict=True)
    assert (again.result, again.executed) == (run.result, 0)
    assert diff(store, run.id, again.id).equal


async def test_a_recipe_that_was_an_argument_is_loaded_again(store):
    Path("own.py").write_text(OWN)
    export = Path("run.jsonl")

    run = await recipe.run(amplify, question="Why?", using=direct)
    export_runs(store, [run.id], export)
    assert (await replay(export, recipe="amplify", strict=True)).result == run.result

    run = await recipe.run(amplify, question="Why?", using=load_recipe("own.py"))
    assert (await replay(run.id, strict=True)).result == run.result
    export_runs(store, [run.id], export := Path("own.jsonl"))
    with pytest.raises(ReplayError, match="'using'"):
        await replay(export, recipe="amplify")
