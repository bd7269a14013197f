import asyncio
import csv
import logging
import time
from pathlib import Path

import pytest

from ice import evals
from ice._async import turn
from ice.errors import IceError, ModelError, UsageError
from ice.evals import evaluate, read_rows
from ice.recipe import recipe
from ice.trace import notice

ROWS = [{"id": n, "question": str(n), "answer": n, "kind": "ab"[n % 2]} for n in range(10)]


async def echo(question):
    return question


async def ask(question):
    return await recipe.agent().complete(prompt=question, temperature=1)


async def test_a_failed_row_scores_zero_and_is_retried_on_request(store):
    faults, seen = {"1": ValueError("no"), "2": SystemExit(3), "3": asyncio.CancelledError()}, []

    async def flaky(question):
        seen.append(question)
        if question in faults:
            raise faults[question]
        return question

    summary = await evaluate(flaky, ROWS)
    assert (summary.status, summary.n, summary.errors, summary.score.mean) == ("ok", 10, 3, 0.7)
    [row] = read_rows(store, "last", wrong=True, limit=1)
    assert (row.id, row.error, store.run(row.run).status) == ("1", "ValueError: no", "error")
    faults.clear()
    assert (await evaluate(flaky, ROWS, resume="last")).errors == 3
    summary = await evaluate(flaky, ROWS, resume="last", retry_failed=True)
    assert (summary.n, summary.errors, sorted(seen[10:])) == (10, 0, ["1", "2", "3"])


async def test_a_fatal_error_stops_the_batch_and_leaves_its_row_to_resume(store):
    doomed = {"4"}

    async def keyed(question):
        if question in doomed:
            raise ExceptionGroup("", [ModelError("Bad key.", fatal=True)])
        return question

    with pytest.raises(ModelError, match="Bad key"):
        await evaluate(keyed, ROWS, concurrency=1)
    stopped = evals.summarize(store, "last")
    assert (stopped.status, stopped.n, stopped.errors, len(store.runs())) == ("error", 4, 0, 5)
    doomed.clear()
    assert (await evaluate(keyed, ROWS, resume="last")).score.mean == 1


async def test_rows_share_a_budget(store):
    with recipe.settings(budget_calls=3), pytest.raises(IceError, match="budget"):
        await evaluate(ask, ROWS, concurrency=1)
    assert evals.summarize(store, "last").n == 3
    assert (await evaluate(ask, ROWS, resume="last")).n == 10


async def test_the_time_limit_fails_only_the_slow_row(store):
    async def slow(question):
        await asyncio.sleep(600 if question == "0" else 0)
        return question

    await evaluate(slow, ROWS, limit=3, timeout=2, concurrency=1)
    errors = [row.error and row.error[:19] for row in read_rows(store, "last")]
    assert errors == ["Timed out after 2 s", None, None]


@pytest.mark.parametrize("in_a_task", [False, True])
async def test_a_row_that_blocks_times_out_alone(store, in_a_task):
    waiting, blocked = asyncio.Event(), asyncio.Event()

    async def block():
        await waiting.wait()
        time.sleep(2.2)
        blocked.set()

    async def slow(question):
        if question == "0":
            await (asyncio.create_task(block()) if in_a_task else block())
        else:
            waiting.set()
            await blocked.wait()
            await asyncio.sleep(0.01)
        return question

    await evaluate(slow, ROWS, limit=2, timeout=2, concurrency=2)
    assert [row.score for row in read_rows(store, "last")] == [0, 1]
    assert asyncio.get_running_loop().get_task_factory() is None


async def test_of_two_resumes_one_is_refused(store):
    await evaluate(echo, ROWS, limit=2)
    both = [evaluate(echo, ROWS, resume="last", limit=10) for _ in range(2)]
    [refusal] = [
        e for e in await asyncio.gather(*both, return_exceptions=True) if type(e) is IceError
    ]
    assert ("still running" in str(refusal), len(store.runs())) == (True, 10)


async def test_resuming_names_an_edited_scorer_and_edited_documents():
    Path("notes.txt").write_text("Old.")
    source = (
        "FULL = [1]\ndef weight(): return max(FULL)\ndef score(answer, expected): return weight()\n"
    )
    Path("mine.py").write_text(source)
    with recipe.settings(search="docs:notes.txt"):
        await evaluate(echo, ROWS, limit=1, scorer="mine.py:score")
        Path("mine.py").write_text(source + "def unused(): ...\n")
        assert (await evaluate(echo, ROWS, resume="last", limit=2)).n == 2
        Path("mine.py").write_text(source.replace("1", "0"))
        Path("notes.txt").write_text("Newer.")
        with pytest.raises(UsageError, match=r"the documents; the scorer mine\.py:score"):
            await evaluate(echo, ROWS, resume="last")


async def test_the_time_limit_leaves_out_queueing():
    gate = asyncio.Lock()

    async def waiting(question):
        async with turn(gate):
            return question

    await gate.acquire()
    asyncio.get_running_loop().call_later(3, gate.release)
    assert (await evaluate(waiting, ROWS, limit=2, timeout=2)).errors == 0


@pytest.mark.parametrize(("model", "rows"), [("fake", 4), ("openai:unasked", 5)])
async def test_spare_rows_wait_only_for_a_hosted_model(model, rows):
    running, counts, full = set(), [], asyncio.Event()

    async def held(question):
        running.add(question)
        counts.append(len(running))
        if len(running) == rows:
            full.set()
        await full.wait()
        running.remove(question)

    with recipe.settings(model=model):
        await evaluate(held, ROWS, concurrency=4, timeout=60)
    assert max(counts) == rows


async def test_repeats_are_new_samples_and_count_as_one_row(store):
    first = await evaluate(ask, ROWS, repeats=3, limit=2)
    answers = [row.answer for row in read_rows(store, first.id)]
    assert (first.n, first.score.n, len(set(answers))) == (6, 2, 6)
    again = await evaluate(ask, ROWS, repeats=3, limit=2)
    assert [row.answer for row in read_rows(store, again.id)] == answers
    assert (again.tokens, again.spent_tokens) == (first.spent_tokens, 0)


async def test_a_sample_goes_by_its_seed_and_not_by_order(store):
    async def drawn(rows, seed):
        summary = await evaluate(echo, rows, sample=4, seed=seed)
        return {row.id for row in read_rows(store, summary.id)}

    assert await drawn(ROWS, 1) == await drawn(ROWS[::-1], 1) != await drawn(ROWS, 2)


async def test_resuming_finds_rows_without_ids_in_a_reordered_file(store):
    rows = [{"question": row["question"], "answer": row["answer"]} for row in ROWS]
    await evaluate(echo, rows, limit=4)
    summary = await evaluate(echo, rows[::-1], resume="last", limit=10, repeats=2)
    assert (summary.n, summary.total, len(store.runs())) == (20, 20, 20)
    assert evals.breakdown(store, "last", "question")["0"].n == 1


async def test_resuming_names_changed_settings_and_rows():
    await evaluate(echo, ROWS, limit=4)
    edited = [ROWS[0] | {"answer": 99}, *ROWS[2:]]
    with recipe.settings(search="docs:here"):
        with pytest.raises(UsageError, match=r"none → docs:here.*edited.*'0'.*no longer"):
            await evaluate(echo, edited, resume="last")
        summary = await evaluate(echo, edited, resume="last", allow_changes=True)
    assert (len(summary.changes), summary.wrong) == (3, 1)


async def test_rows_do_not_flood_the_log(caplog, store):
    async def chatty(question):
        notice(f"Working on {question}")
        notice(f"Only {question}% sure", warning=True)

    with caplog.at_level(logging.INFO, "ice"):
        await evaluate(chatty, ROWS, concurrency=1)
    first, *_ = evals.read_rows(store, "last")
    assert caplog.messages == [f"Run {first.run[:8]}: Only 0% sure"]


async def test_scoring_again_runs_no_recipe(store):
    rows = [{"question": "red fox", "truth": "fox"}]
    assert (await evaluate(echo, rows)).score is None
    assert (await evals.rescore(store, "last", answer_column="Truth")).score.mean == 0
    assert (await evals.rescore(store, "last", "f1")).score.mean == pytest.approx(2 / 3)
    with pytest.raises(IceError, match="old scores are kept"):
        await evals.rescore(store, "last", lambda answer, expected: 1 / 0)
    assert (await evals.rescore(store, "last")).score.mean == pytest.approx(2 / 3)
    assert (evals.summarize(store, "last").scorer, len(store.runs())) == ("f1", 1)


async def test_comparing_pairs_rows_by_id_and_contents(store):
    async def evens(question):
        return question if int(question) % 2 == 0 else "wrong"

    async def most(question):
        return question if question != "0" else "wrong"

    first = await evaluate(evens, ROWS)
    second = await evaluate(most, [ROWS[9] | {"question": "77"}, *ROWS[8::-1]])
    result = evals.compare(store, first.id, second.id)
    assert [pair.id for pair in result.fixed + result.broken] == ["1", "3", "5", "7", "0"]
    assert (result.n, result.difference.mean, result.p_value) == pytest.approx((9, 1 / 3, 0.375))
    assert "9 rows in common" in result.notes[0]
    by_kind = evals.breakdown(store, first.id, "Kind")
    assert {kind: score.mean for kind, score in by_kind.items()} == {"a": 1, "b": 0}


async def test_classify_steps_are_checked_against_labels(store, scripted):
    async def sort(question):
        await recipe.agent().classify(prompt=question, choices=(" Yes", " No"))
        await recipe.agent().classify(prompt=question, choices=(" A", " B"))

    scripted.likes = ["A", "B"]
    await evaluate(sort, ROWS[:5])
    [step] = evals.classifications(store, "last", "kind")
    assert (step.step, step.matrix) == ("sort", {"A": {"A": 3, "B": 0}, "B": {"A": 2, "B": 0}})
    assert step.calibration_error == pytest.approx(10 / 11 - 0.6)
    assert step.brier == pytest.approx((3 * 2 / 121 + 2 * 200 / 121) / 5)


async def test_csv_keeps_formulas_as_text(store):
    texts = ["=1+1", "+x", "@x", " -x", "-5", "plain"]
    await evaluate(echo, [{"question": text, "=name": 1} for text in texts])
    evals.write_rows(store, "last", "out.csv")
    rows = list(csv.DictReader(Path("out.csv").read_text("utf-8-sig").splitlines()))
    assert [row["answer"] for row in rows] == ["'=1+1", "'+x", "'@x", "' -x", "-5", "plain"]
    assert "'=name" in rows[0]
