import json
import shutil
from pathlib import Path

import pytest

from ice.replay import NewEffectError, ReplayError, replay
from tests.support.command import wait_for

RECIPE = """
from pathlib import Path
from ice.recipe import recipe

async def mood(text: str) -> str:
    odds, _ = await recipe.agent().classify(prompt=f"Is {text} good?", choices=(" Yes", " No"))
    return odds.best.strip()

async def review(file: Path):
    verdict = await mood(file.read_text())
    await recipe.agent().complete(prompt=f"Explain {verdict}", temperature=1)
    return verdict

recipe.main(review)
"""


@pytest.fixture
def run(ice):
    Path("review.py").write_text(RECIPE)
    Path("film.txt").write_text("Jaws")
    return json.loads(ice.python("review.py", "--file", "film.txt", "--json").stdout)


def test_replay_fork_and_diff_from_another_folder(ice, run, monkeypatch, tmp_path):
    monkeypatch.setenv("ICE_TRACES", str(tmp_path / "traces"))
    monkeypatch.setenv("ICE_MODEL", "openai:needs-a-key")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    again = ice.json("replay", run["run"], "--strict", "--no-cache")
    assert (again["result"], again["effects"]) == (run["result"], {"replayed": 2, "executed": 0})
    assert "are equal" in ice("diff", run["run"], again["run"]).stdout

    other = {"Yes": "No", "No": "Yes"}[run["result"]]
    forked = ice.json("fork", run["run"], 3, "--choose", other, "--id", "f" * 16)
    assert forked == {"run": "f" * 16, "result": other, "effects": {"replayed": 1, "executed": 1}}
    _, *listed = ice("runs").stdout.splitlines()
    assert [line.split()[4] for line in listed] == ["(fork)", "(replay)", "ok"]
    assert [each["origin"] for each in ice.json("runs")] == [run["run"], run["run"], None]
    shown = ice("diff", "ffff").stdout
    assert "first part at classify (call 3)" in shown
    assert f"prompt: Explain [-{run['result']}-]{{+{other}+}}" in shown
    assert "→ 100.0%" in shown
    assert ice.json("diff", run["run"], "ffff")["first"] == 2
    assert ice("fork", run["run"], 2, "--result", "-", input='"Meh"').stdout == "Meh\n"


def test_wrong_usage_is_a_message(ice, run):
    for flags, message in [
        ((2, "--result", "Meh"), """--result '"Meh"'"""),
        ((2, "--result", "5"), "returns str, and 5 is not one"),
        ((2, "--result", '""', "--id", run["run"]), "already a run"),
    ]:
        done = ice("fork", run["run"], *flags)
        assert (done.returncode, done.stdout) == (2, "")
        assert message in done.stderr


def test_an_edited_or_moved_recipe(ice, run):
    Path("review.py").write_text(RECIPE.replace("Explain", "Justify"))
    strict = ice("replay", run["run"], "--strict")
    assert strict.returncode == 1
    assert "prompt: [-Explain-]{+Justify+}" in strict.stderr
    shutil.move("review.py", "moved.py")
    assert "which is gone" in ice("replay", run["run"]).stderr
    moved = ice.json("replay", run["run"], "--recipe", "moved.py")
    assert moved["effects"] == {"replayed": 1, "executed": 1}


def test_replaying_a_dead_run_finishes_it(ice, store):
    Path("slow.py").write_text("""
import asyncio, pathlib
from ice.recipe import recipe
from ice.trace import effect

@effect
async def gate() -> str:
    while not pathlib.Path("open").exists():
        await asyncio.sleep(0.01)
    return "through"

async def slow():
    await recipe.agent().complete(prompt="First")
    return await gate()

recipe.main(slow)
""")
    child = ice.start("slow.py")
    wait_for(lambda: any(run.calls == 3 for run in store.runs()))
    child.kill()
    child.wait()
    Path("open").touch()
    finished = ice.json("replay", "last")
    assert (finished["result"], finished["effects"]) == ("through", {"replayed": 1, "executed": 1})


def test_a_persons_answers_are_not_asked_for_again(ice):
    Path("review.py").write_text(RECIPE)
    Path("film.txt").write_text("Jaws")
    asked = ice.python("review.py", "--file", "film.txt", "--mode", "human", input="No\nDull\n")
    again = ice("replay", "last", "--strict", input="")
    assert asked.stdout == again.stdout == "No\n"


def test_an_imported_run_needs_a_named_recipe_and_the_users_own_settings(ice, run, monkeypatch):
    assert ice("export", run["run"], "--output", "run.jsonl").returncode == 0
    monkeypatch.setenv("ICE_TRACES", "other")
    monkeypatch.setenv("ICE_MODEL", "openai:mine")
    assert ice("import", "run.jsonl").returncode == 0
    refused = ice("replay", run["run"])
    assert (refused.returncode, "was imported" in refused.stderr) == (1, True)
    assert ice.json("replay", run["run"], "--recipe", "review.py")["result"] == run["result"]
    new = ice("fork", run["run"], 2, "--result", '"Meh"', "--recipe", "review.py")
    assert (new.returncode, "--model=fake" in new.stderr) == (1, True)


async def test_an_export_is_a_regression_test(ice, run):
    assert ice("export", run["run"], "--output", "run.jsonl").returncode == 0
    shutil.rmtree("traces")
    again = await replay(Path("run.jsonl"), recipe="review.py", strict=True)
    assert again.result == again.recorded == run["result"]
    with pytest.raises(ReplayError, match="was imported"):
        await replay(Path("run.jsonl"))
    Path("review.py").write_text(RECIPE.replace("good?", "bad?"))
    with pytest.raises(NewEffectError, match="good"):
        await replay(Path("run.jsonl"), recipe="review.py", strict=True)


def test_a_replayed_failure_says_how_to_try_again(ice):
    Path("fetch.py").write_text(
        "from pathlib import Path\n"
        "from ice.errors import IceError\n"
        "from ice.trace import effect\n"
        "@effect\n"
        "async def page() -> str:\n"
        "    if not Path('up').exists():\n"
        "        raise IceError('It is down.')\n"
        "    return 'Hello'\n"
        "async def fetch():\n"
        "    return await page()\n"
    )
    assert ice("run", "fetch.py:fetch").returncode == 1
    Path("up").touch()
    again = ice("replay")
    assert (again.returncode, "--retry-failed" in again.stderr) == (1, True)
    assert ice("replay", "--retry-failed").stdout == "Hello\n"
