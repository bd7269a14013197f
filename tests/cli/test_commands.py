import json
import signal
from pathlib import Path

import pytest

from tests.support.command import ROOT, wait_for

SCRIPT = '''
import asyncio
from ice.recipe import recipe

async def helper(word):
    return word.upper()

async def greet(first_name: str, times=1, tags: list[str] = [], loud: bool = False, model="m"):
    """Say [bold]hello."""
    if first_name == "wait":
        await asyncio.Event().wait()
    return [await helper(first_name), times, tags, loud, model]

recipe.main(greet)
'''


@pytest.fixture
def script():
    Path("greet.py").write_text(SCRIPT)


@pytest.mark.model
def test_the_main_job_and_then_the_same_from_the_cache(ice, small_model):
    question = ("--question", "(3 + 1) * sqrt(16) =")
    first = ice.python(ROOT / "recipe.py", *question)
    assert (first.returncode, first.stdout) == (0, "16.0\n")
    assert "Actions: computation" in first.stderr
    again = ice.python("-X", "importtime", ROOT / "recipe.py", *question)
    assert again.stdout == "16.0\n"
    assert "xllamacpp" not in again.stderr
    calls = ice.json("show", "last")["calls"]
    assert [call["served"] for call in calls if call["name"] == "classify"] == ["cache"]


def test_parameters_become_flags_and_win_over_settings(ice, script):
    flags = ["--first-name", "al", "--times", 2, "--tags", "a", "--tags", "b", "--loud"]
    done = ice.python("greet.py", *flags, "--model", "mine", "--json")
    assert json.loads(done.stdout)["result"] == ["AL", 2, ["a", "b"], True, "mine"]
    assert [call["name"] for call in ice.json("show", "last")["calls"]] == ["greet", "helper"]
    assert "Say [bold]hello." in ice.python("greet.py", "--help").stdout
    assert ice.python("greet.py", "--first", "al").returncode == 2


@pytest.mark.parametrize("reference", ["greet.py", "greet.py:greet", "greet:greet"])
def test_run_loads_a_recipe_and_records_how(ice, script, store, reference):
    printed = ice.json("run", reference, "--first-name", "")
    assert printed["result"] == ["", 1, [], False, "m"]
    run = store.run(printed["run"])
    assert (run.recipe, run.args) == (f"{Path('greet.py').absolute()}:greet", {"first_name": ""})


def test_ask_runs_and_show(ice, store):
    question = 'Is "[bold]" AND * \x1b[2J text?'
    printed = ice.json("ask", question)
    assert sum(printed["actions"].values()) == pytest.approx(1)
    assert printed["sources"] == []
    [listed] = ice.json("runs")
    assert (listed["id"], listed["name"], listed["status"]) == (printed["run"], "dispatch", "ok")
    assert store.run("last").recipe == "ice.recipes:dispatch"
    for shown in (ice("show", printed["run"][:6]).stdout, ice("runs").stdout):
        assert "[bold]" in shown
        assert "\x1b" not in shown


@pytest.mark.parametrize(
    ("args", "code", "message", "stored"),
    [
        (["ask", " "], 2, "question is empty", True),
        (["ask", "Why?", "--model", "gpt"], 2, "Unknown model 'gpt'", True),
        (["run", "search", "--question", "Who?", "--search", "docs:x"], 1, "no documents", True),
        (["ask", "Why?", "--traces", "greet.py/traces"], 1, "Cannot write", False),
        (["run", "nothing"], 2, "one of: ", False),
        (["show", "last"], 1, "no run", False),
    ],
)
def test_bad_input_is_a_short_message(ice, script, store, args, code, message, stored):
    done = ice(*args)
    assert (done.returncode, done.stdout) == (code, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr
    assert [run.status for run in store.runs()] == ["error"] * stored


def test_finding_nothing_is_an_answer(ice):
    done = ice("run", "search", "--question", "Who?")
    assert (done.returncode, done.stdout) == (0, "I don't know\n")


def test_ctrl_c_stores_the_run_as_cancelled(ice, script, store):
    child = ice.start("greet.py", "--first-name", "wait")
    wait_for(store.runs)
    child.send_signal(signal.SIGINT)
    assert child.wait(60) == 130
    assert store.run("last").status == "cancelled"
    assert ice("runs").stdout.endswith(" wait\n")


def test_the_front_door_says_how_to_set_up(ice):
    done = ice.python("-S", ROOT / "recipe.py")
    assert done.returncode == 1
    assert "./run recipe.py" in done.stderr


@pytest.mark.parametrize(
    ("step", "flags", "passages"),
    [
        ("reading:read", ["--passages", "A", "--passages", "B"], {"passages": ["A", "B"]}),
        ("grounding:basis", ["--passage", "A", "--answer", "1"], {"passage": "A", "answer": "1"}),
    ],
)
def test_a_step_that_reads_passages_runs_alone_on_texts(ice, store, step, flags, passages):
    run = ice.json("run", f"ice.recipes.{step}", "--question", "When?", *flags)["run"]
    assert store.call(run, 2).args["inputs"] == passages | {"question": "When?"}
    assert "  When? → " in ice("show").stdout
