import json
from pathlib import Path

import pytest

from tests.support.command import ROOT


@pytest.mark.parametrize("path", sorted(ROOT.glob("recipes/*.py")), ids=lambda path: path.stem)
def test_an_example_runs_as_it_stands(ice, store, path):
    done = ice.python(path, "--json")
    assert done.returncode == 0, done.stderr
    printed = json.loads(done.stdout)
    assert printed["result"]
    assert "model" in [call.kind for call in store.calls(printed["run"])]


def test_view_is_a_flag_unless_the_recipe_has_its_own(ice):
    Path("own.py").write_text("async def look(view: str):\n    return view")
    assert ice("run", "own.py", "--view", "north").stdout == "north\n"
    for command in (["ask"], ["run", "direct"]):
        done = ice(*command, "--question", "Who?", "--view", "--no-trace")
        assert "--view shows the stored run" in done.stderr


def test_ask_offers_a_document_and_a_debate_on_request(ice):
    Path("notes.txt").write_text("One.\n\nTwo.\n\nThree.")
    actions = ice.json("ask", "Who?", "--document", "notes.txt", "--debate")["actions"]
    assert list(actions)[-2:] == ["document", "debate"]
    done = ice("ask", "Who?", "--document", "missing.pdf")
    assert (done.returncode, "missing.pdf" in done.stderr) == (1, True)
