import json

import pytest

from tests.support.command import ROOT


@pytest.mark.parametrize("path", sorted(ROOT.glob("recipes/*.py")), ids=lambda path: path.stem)
def test_an_example_runs_as_it_stands(ice, store, path):
    done = ice.python(path, "--json")
    assert done.returncode == 0, done.stderr
    printed = json.loads(done.stdout)
    assert printed["result"]
    assert "classify" in [call.name for call in store.calls(printed["run"])]
