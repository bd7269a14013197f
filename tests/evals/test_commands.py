import asyncio
import json
import re
import signal
from pathlib import Path

import pytest

from ice.evals import evaluate, list_evaluations
from ice.recipe import recipe
from ice.store import Store, export_runs
from tests.support.command import ROOT, wait_for
from tests.support.gated import EVERY_ROW, write_gated

MANUAL = ROOT / "docs" / "evaluation.md"


@pytest.mark.parametrize(("stop", "status"), [("SIGKILL", "died"), ("SIGINT", "cancelled")])
def test_a_stopped_evaluation_resumes_with_each_row_once(ice, store, tmp_path, stop, status):
    child = ice.start("-m", "ice", *write_gated(tmp_path))
    wait_for(lambda: [each for each in list_evaluations(store) if each.n == 12])
    if stop == "SIGKILL":
        assert "still running" in ice("eval", "--resume", "last").stderr
    child.send_signal(getattr(signal, stop))
    _, said = child.communicate()
    if stop == "SIGINT":
        assert (child.returncode, "ice eval --resume" in said) == (130, True)
    assert list_evaluations(store)[0].status == status

    header, *lines = Path("rows.csv").read_text().splitlines()
    Path("rows.csv").write_text("\n".join([header, *reversed(lines)]))
    Path("open").touch()
    result = ice.json("eval", "--resume", "last")
    assert sorted((row["id"], row["repeat"]) for row in result["rows"]) == EVERY_ROW
    assert (result["n"], result["errors"], result["score"]["mean"]) == (30, 0, 1)
    finished = {run.id for run in store.runs() if run.status == "ok"}
    assert finished == {row["run"] for row in result["rows"]}


def test_an_edited_neighbour_of_the_recipe_is_named(ice, tmp_path):
    ice.json(*write_gated(tmp_path), "--limit", 1)
    Path("wording.py").write_text("PREFIX = 'Shout '")
    refused = ice("eval", "--resume", "last", "--limit", 2)
    assert (refused.returncode, "the code of wording.py" in refused.stderr) == (2, True)


def test_evaluate_compare_and_report(ice):
    Path("sums.csv").write_text("id,question,answer,kind\na,2 + 2,4,sum\nb,3 * 3,9,product\n")
    Path("four.py").write_text("async def four(question): return '4'")
    first = ice.json("eval", "direct", "sums.csv")
    failed = ice("eval", "four.py", "sums.csv", "--by", "kind", "--fail-under", 0.6)
    assert failed.returncode == 1
    assert "50.0% [9.5%, 90.5%]" in failed.stdout
    assert "product" in failed.stdout
    assert ": 2 rows to run\n" in failed.stderr
    comparison = ice.json("compare", first["id"][:8], "last")
    assert (comparison["difference"]["mean"], comparison["p_value"]) == (0.5, 1)
    assert "could be chance. More rows" in ice("compare", first["id"], "last").stdout
    assert ice("report", "--wrong", "--output", "out.jsonl", "--fail-under", 0.5).returncode == 0
    assert json.loads(Path("out.jsonl").read_text())["id"] == "b"
    assert ice("report", "--output", "sums.csv").returncode == 2
    assert [each["name"] for each in ice.json("evals")] == ["four", "direct"]


def test_one_row_is_not_called_rows(ice):
    Path("one.csv").write_text("question,answer\nWhy?,Because\n")
    done = [ice("eval", "direct", "one.csv"), ice("blame", "--limit", 0)]
    assert "; 1 row, " in done[0].stdout
    assert "1 of 1 row is wrong" in done[1].stdout
    assert not any(re.search(r"\b1 \w+s\b", each.stdout + each.stderr) for each in done)


def test_a_refused_key_stops_the_batch_at_once(ice, server, monkeypatch):
    server.respond = lambda request: (401, {"error": {"message": "no"}})
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    Path("many.csv").write_text("question\n" + "\n".join(map(str, range(200))))
    done = ice("eval", "direct", "many.csv", "--model", "openai:any", "--concurrency", 2)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert "Stopped at 0 of 200" in done.stderr
    assert len(server.requests) < 10


def test_a_row_keeps_the_id_that_the_data_gives_it(ice):
    Path("a.jsonl").write_text('{"id": 7, "question": "a"}\n{"id": "007", "question": "b"}')
    assert [row["id"] for row in ice.json("eval", "direct", "a.jsonl")["rows"]] == [7, "007"]


@pytest.mark.parametrize("flags", [("--scorer", "judge:nope"), ("--cluster", "127.0.0.1:x")])
def test_a_wrong_judge_or_address_is_one_message_before_anything_runs(ice, store, flags):
    Path("a.csv").write_text("question,answer\na,b")
    done = ice("eval", "direct", "a.csv", *flags)
    assert (done.stderr.count("\n"), done.stderr[:6], store.runs()) == (1, "Error:", [])


def test_the_manuals_ci_job_fails_on_a_planted_regression(ice):
    [job] = re.findall(r"```sh\n(ice replay .*?)```", MANUAL.read_text("utf-8"), re.DOTALL)
    source = (
        "from ice.recipe import recipe\n"
        "async def qa(question):\n"
        "    await recipe.agent().complete(prompt=f'Say {question}')\n"
        "    return question\n"
    )
    Path("qa.py").write_text(source)
    Path("questions.csv").write_text("question,answer\n" + "".join(f"{n},{n}\n" for n in range(6)))
    with recipe.settings(traces="earlier"), Store() as store:
        baseline = asyncio.run(evaluate("qa.py", "questions.csv", name="baseline"))
        export_runs(store, [baseline.id], "baseline.jsonl")
    Path("qa.py").write_text(source.replace("Say", "Shout").replace("return question", "return 9"))
    replayed, *_, compared = done = [ice(*line.split()[1:]) for line in job.splitlines()]
    assert [each.returncode for each in done] == [1, 0, 0, 1]
    assert "[-Say-]" in replayed.stdout
    assert "6 rows replayed, 6 changed" in replayed.stdout
    assert "What differs: the code of qa.py" in compared.stdout
    assert "The second is worse" in compared.stdout


def test_a_sentence_that_holds_the_expected_words_suggests_another_scorer(ice, tmp_path):
    recipe, rows = tmp_path / "echo.py", tmp_path / "rows.csv"
    recipe.write_text("async def echo(question: str) -> str:\n    return question\n")
    rows.write_text("question,answer\nUse prompt.,confirm\nCall confirm first.,confirm\n")
    command = ["eval", f"{recipe}:echo", str(rows)]
    assert "--scorer judge" not in ice(*command, "--limit", "1").stderr
    assert "--scorer judge" in ice(*command).stderr
