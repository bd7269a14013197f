import asyncio
import random

import pytest

from ice.cognition import CortexScheduler, CortexStep, external_dialog, in_order, interrupt
from ice.errors import UsageError
from ice.recipe import recipe


def user(content):
    return {"role": "user", "content": content}


def contents(cortex):
    return [entry.content for entry in cortex.step]


async def echo(signal, entry, last_step):
    heard = last_step.with_memory(entry)
    await asyncio.sleep(0)
    return heard if signal.aborted else heard.with_monologue(entry.content.upper())


def scheduler(process=echo, strategy=in_order):
    cortex = CortexScheduler(CortexStep("Ada"), strategy)
    cortex.register("reply", process)
    return cortex


async def test_jobs_run_in_order_on_one_state_with_the_process_they_were_given():
    async def forgetful(signal, entry, last_step):
        return last_step.with_monologue("?")

    cortex = scheduler()
    cortex.dispatch("reply", user("a"))
    cortex.dispatch("reply", user("b"))
    cortex.register("reply", forgetful)
    assert await cortex.dispatch("reply", user("c")) is None
    assert contents(cortex) == ["a", "A", "b", "B", "?"]


async def test_an_unknown_name_or_a_bad_strategy_queues_nothing():
    cortex = scheduler(strategy=lambda running, waiting, new: None)
    with pytest.raises(UsageError, match="Registered: reply"):
        cortex.dispatch("replay", user("a"))
    with pytest.raises(UsageError, match="The strategy returned None"):
        cortex.dispatch("reply", user("a"))
    await cortex.idle()
    assert contents(cortex) == []


async def test_a_burst_keeps_every_message_and_gets_one_reply():
    cortex = scheduler(strategy=interrupt)
    jobs = [cortex.dispatch("reply", user(text)) for text in "abcd"]
    await cortex.idle()
    assert contents(cortex) == ["a", "b", "c", "d", "D"]
    assert [job.status for job in jobs] == ["done", "dropped", "dropped", "done"]


async def test_a_burst_keeps_the_message_of_a_job_that_fails_when_aborted():
    async def brittle(signal, entry, last_step):
        if signal.aborted:
            raise RuntimeError("aborted")
        return await echo(signal, entry, last_step)

    cortex = scheduler(brittle, interrupt)
    jobs = [cortex.dispatch("reply", user(text)) for text in "abc"]
    await cortex.idle()
    assert contents(cortex) == ["a", "b", "c", "C"]
    assert [job.status for job in jobs] == ["failed", "dropped", "done"]


async def test_a_process_that_ignores_its_signal_still_commits():
    async def deaf(signal, entry, last_step):
        return last_step.with_memory(entry).stream(external_dialog())

    cortex = scheduler(deaf, interrupt)
    first = cortex.dispatch("reply", user("a"))
    await cortex.dispatch("reply", user("b"))
    assert first.signal.aborted
    assert [entry.role for entry in cortex.step] == ["user", "assistant"] * 2


async def test_a_race_stops_the_work_and_keeps_the_message():
    async def slow(signal, entry, last_step):
        started.set()
        await signal.race(asyncio.Event().wait())
        return last_step.with_memory(entry)

    started, cortex = asyncio.Event(), scheduler(slow)
    job = cortex.dispatch("reply", user("a"))
    await started.wait()
    job.abort()
    await job
    assert contents(cortex) == ["a"]


async def test_a_strategy_may_reorder_and_drop():
    def newest_two(running, waiting, new):
        seen.append((running and running.entry.content, len(waiting)))
        return [new, *waiting][:2]

    seen, cortex = [], scheduler(strategy=newest_two)
    jobs = [cortex.dispatch("reply", user(text)) for text in "abcd"]
    await cortex.idle()
    assert seen == [(None, 0), ("a", 0), ("a", 1), ("a", 2)]
    assert contents(cortex) == ["a", "A", "d", "D", "c", "C"]
    assert jobs[1].status == "dropped"


@pytest.mark.parametrize("fault", [KeyError("k"), asyncio.CancelledError(), None])
async def test_a_failure_is_on_the_job_and_the_queue_goes_on(fault, caplog):
    async def broken(signal, entry, last_step):
        if fault:
            raise fault

    cortex = scheduler()
    cortex.register("broken", broken)
    job = cortex.dispatch("broken", user("a"))
    await cortex.dispatch("reply", user("b"))
    assert job.status == "failed"
    assert isinstance(job.error, type(fault) if fault else UsageError)
    assert "broken failed" in caplog.text
    assert contents(cortex) == ["b", "B"]


def test_closing_the_loop_settles_every_job():
    async def leave():
        cortex = scheduler()
        return [cortex.dispatch("reply", user(text)) for text in "ab"]

    assert [job.status for job in asyncio.run(leave())] == ["dropped", "dropped"]


async def test_each_job_is_a_run_of_one_conversation(store):
    cortex = scheduler()
    jobs = [cortex.dispatch("reply", user(text)) for text in "ab"]
    await cortex.idle()
    runs = [store.run(job.run) for job in jobs]
    assert {(run.name, run.conversation, run.recipe) for run in runs} == {
        ("reply", cortex.conversation, None)
    }
    assert runs[1].args == {"entry": user("b")}
    assert "A" not in str(store.call(runs[1].id, 1).args).replace("Ada", "")


@pytest.mark.parametrize("seed", range(100))
async def test_random_dispatches_aborts_and_failures(seed):
    async def pause():
        for _ in range(chance.randrange(6)):
            await asyncio.sleep(0)

    async def process(signal, entry, last_step):
        active.append(entry)
        overlaps.append(len(active) > 1 or last_step is not cortex.step)
        try:
            await (signal.race(pause()) if chance.random() < 0.5 else pause())
            if chance.random() < 0.2:
                raise chance.choice([RuntimeError, asyncio.CancelledError])
            return last_step.with_memory(entry)
        finally:
            active.remove(entry)

    def strategy(running, waiting, new):
        if chance.random() < 0.5:
            return in_order(running, waiting, new)
        interrupted.add(running)
        return interrupt(running, waiting, new)

    chance, active, overlaps, jobs, interrupted = random.Random(seed), [], [], [], set()
    cortex = scheduler(process, strategy)
    with recipe.settings(trace=seed < 3):
        for number in range(30):
            jobs.append(cortex.dispatch("reply", user(str(number))))
            if chance.random() < 0.2:
                chance.choice(jobs).abort()
            await pause()
    await asyncio.wait_for(asyncio.gather(*jobs), 60)
    assert not any(overlaps)
    assert {job.status for job in jobs} <= {"done", "failed", "dropped"}
    assert all((job.error is not None) == (job.status == "failed") for job in jobs)
    kept = [job for job in jobs if job.status != "failed" or job in interrupted]
    assert contents(cortex) == [job.entry.content for job in kept]
