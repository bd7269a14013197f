import sys
from pathlib import Path

import pytest

from ice.evals import list_evaluations
from ice.store import Evaluations
from tests.store.mixing import FORCED, ROWS


@pytest.mark.skipif(sys.platform == "win32", reason="uses fork")
@pytest.mark.parametrize("seed", [1])
def test_whatever_processes_do_together_the_store_stays_sound_and_true(ice, store, seed):
    done = ice.python(Path(__file__).with_name("mixing.py"), seed, 5)
    assert done.returncode == 0, done.stderr
    assert set(done.stdout.split()) >= {"run", "evaluate", "resume", "fork", "prune", "killed"}
    assert store.connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert store.connection.execute("PRAGMA foreign_key_check").fetchall() == []

    for run in store.runs():
        calls = list(store.calls(run.id))
        assert run.status != "running"
        if run.status == "ok":
            assert [call.status for call in calls] == ["ok"] * run.calls == ["ok"] * 3
            assert run.result == str(FORCED if run.fork else 2 * int(run.args["question"]))
            assert calls[1].args["padding"].endswith("text\n" + run.args["question"])

    for summary in list_evaluations(store):
        rows = list(Evaluations(store).rows(summary.id))
        truth = [float(ROWS[row.position]["answer"] != "-1") for row in rows]
        assert [(row.status, row.score) for row in rows] == [("ok", score) for score in truth]
        assert summary.status in ("ok", "died")
        assert summary.status == "died" or len(rows) == summary.total
        assert not rows or summary.score.mean == pytest.approx(sum(truth) / len(rows))
