import asyncio
from datetime import UTC, datetime

import pytest

from ice.cognition import (
    Clock,
    ManualClock,
    Perception,
    Soul,
    SoulError,
    external_dialog,
    integrate,
    mental_query,
)
from ice.errors import UsageError


def contents(soul):
    return [entry.content for entry in soul.step.only_regions("default")]


def act(step, manager, name):
    """Say where the soul is, then do as the perception says: `b`, or `b now`."""
    previous = manager.previous_process and manager.previous_process.__name__
    manager.process_memory["runs"] = manager.process_memory.get("runs", 0) + 1
    manager.soul_memory["runs"] = manager.soul_memory.get("runs", 0) + 1
    runs = manager.process_memory["runs"]
    manager.speak(f"{name} {manager.invocation_count} {runs} {previous} {manager.params}")
    target, *flags = manager.perception.content.split()
    if target == "fail":
        raise RuntimeError("broke")
    if target == "later":
        manager.schedule_event(c, " ".join(flags), delay=10, params={"why": "due"})
    if target in PROCESSES:
        return step, PROCESSES[target], {"params": {"from": name}, "execute_now": "now" in flags}
    return step


async def a(step, manager):
    return act(step, manager, "a")


async def b(step, manager):
    return act(step, manager, "b")


async def c(step, manager):
    return act(step, manager, "c")


PROCESSES = {"a": a, "b": b, "c": c}


def walker(**options):
    return Soul("Ada", a, processes=[b, c], **options)


async def test_transitions_reset_the_count_the_memory_and_the_params():
    async with walker() as soul:
        said = [await soul.tell(text) for text in ["hi", "a now", "b", "hi", "a", "b now"]]
    assert said == [
        ["a 0 1 None {}"],
        ["a 1 2 None {}"],
        ["a 2 3 None {}"],
        ["b 0 1 a {'from': 'a'}"],
        ["b 1 2 a {'from': 'a'}"],
        ["a 0 1 b {'from': 'b'}", "b 0 1 a {'from': 'a'}"],
    ]
    assert contents(soul).count('User said: "b now"') == 1
    assert (soul.process, soul.soul_memory) == (b, {"runs": 7})


async def test_the_core_is_refreshed_and_perceptions_are_appended():
    async with walker(core="Old") as soul:
        await soul.tell(Perception("hi", name="Bo", action="typed"))
        soul.core = "New"
        await soul.tell(Perception("hm", name="Ada", action="mused", internal=True))
    assert str(soul.step) == 'system: New\nuser: Bo typed: "hi"\nassistant: Ada mused: "hm"'


async def test_an_integrator_may_consume_or_redirect():
    async def gate(step, perception):
        if perception.content != "spam":
            return await integrate(step[:0], perception), b, {"params": {"vip": True}}
        return None

    async with walker(integrator=gate) as soul:
        assert await soul.tell("spam") == []
        assert await soul.tell("hi") == ["b 0 1 a {'vip': True}"]
    assert str(soul.step) == 'user: User said: "hi"'


@pytest.mark.parametrize(("hops", "fails"), [(10, False), (11, True)])
async def test_ten_hops_are_allowed(hops, fails):
    async def ping(step, manager):
        runs.append(1)
        return step, pong, {"execute_now": len(runs) <= hops}

    async def pong(step, manager):
        runs.append(1)
        return step, ping, {"execute_now": len(runs) <= hops}

    runs = []
    async with Soul("Ada", ping, processes=[pong]) as soul:
        await (turn := await soul.perceive("go"))
    assert (len(runs), "in a circle" in str(turn.error)) == (11, fails)


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (lambda step: None, "returned None"),
        (lambda step: (step, None, {"now": True}), "Return a step"),
        (lambda step: (step, b), "b is not one of this soul's processes"),
        (lambda step: (step, a, {"params": {"x": {1}}}), r"params\['x'\] cannot be stored"),
        (
            lambda step: step.with_memory({"role": "user", "content": "", "metadata": {1: 2}}),
            r"entry\['metadata'\] cannot be stored",
        ),
    ],
)
async def test_a_wrong_result_is_explained(result, message):
    async def wrong(step, manager):
        return result(step)

    async with Soul("Ada", wrong, processes=[a]) as soul:
        with pytest.raises(SoulError, match=message):
            await soul.tell("hi")


async def test_a_returned_process_overrides_one_that_was_set():
    async def chooser(step, manager):
        manager.set_next_process(a, {"set": 1})
        return (step, b) if manager.perception.content == "override" else step

    for text, said in [("plain", "a 0 1 chooser {'set': 1}"), ("override", "b 0 1 chooser {}")]:
        async with Soul("Ada", chooser, processes=[a, b], durable=False) as soul:
            await soul.tell(text)
            assert await soul.tell("hi") == [said]


async def test_a_failure_keeps_the_perception_and_the_speech_and_nothing_else(caplog):
    async with walker() as soul:
        await (turn := await soul.perceive("fail"))
    assert (turn.status, turn.said) == ("failed", ["a 0 1 None {}"])
    assert "Ada failed: broke" in caplog.text
    async with walker() as soul:
        assert await soul.tell("hi") == ["a 0 1 None {}"]
    assert contents(soul) == ['User said: "fail"', 'User said: "hi"']


async def test_waiting_holds_up_the_queue_which_the_process_can_see():
    async def patient(step, manager):
        waiting.set()
        await manager.wait(0 if manager.invocation_count else 5)
        others = [each.content for each in manager.pending_perceptions]
        seen.append((manager.perception.content, others, manager.signal.aborted))
        return step

    clock, waiting, seen = ManualClock(), asyncio.Event(), []
    async with Soul("Ada", patient, clock=clock) as soul:
        await soul.perceive("1")
        await waiting.wait()
        clock.advance(4)
        await soul.perceive("2")
        await soul.perceive("3")
        assert seen == []
        clock.advance(1)
    assert seen == [("1", ["2", "3"], True), ("2", ["3"], True), ("3", [], False)]


async def test_speech_streams_in_order_and_only_the_returned_memory_counts(scripted):
    async def talker(step, manager):
        manager.speak(stream := step[:0].stream(external_dialog()))
        manager.speak("Aside")
        return stream

    scripted.replies, chunks, whole = ["Good morning"], [], []
    async with Soul("Ada", talker, on_text=chunks.append, on_speak=whole.append) as soul:
        await soul.tell("hi")
    assert (chunks, whole) == (["Good", " mor", "ning", "Aside"], ["Good morning", "Aside"])
    assert str(soul.step) == 'assistant: Ada said: "Good morning"'


async def test_subprocesses_run_in_order_with_memories_of_their_own(caplog):
    async def first(step, manager):
        manager.process_memory["n"] = manager.process_memory.get("n", 0) + 1
        return step.with_monologue(f"{manager.process_memory} {manager.invocation_count}")

    async def broken(step, manager):
        raise RuntimeError("broke")

    async def last(step, manager):
        manager.speak(f"{step[-1].content} {manager.process_memory} {manager.params}")
        return step, b, {"execute_now": True}

    async with walker(subprocesses=[first, broken, last]) as soul:
        assert await soul.tell("hi") == ["a 0 1 None {}", "{'n': 1} 0 {} {}"]
        assert await soul.tell("hi") == ["b 0 1 a {}", "{'n': 2} 0 {} {}"]
    assert "broken failed: broke" in caplog.text
    assert "cannot use execute_now" in caplog.text


async def test_a_new_perception_aborts_subprocesses():
    async def slow(step, manager):
        if manager.perception.content == "first":
            managers.append(manager)
            manager.soul_memory["slow"] = True
            started.set()
            await asyncio.Event().wait()
        return step

    async def after(step, manager):
        return step.with_monologue("after")

    started, managers = asyncio.Event(), []
    async with walker(subprocesses=[slow, after]) as soul:
        await soul.perceive("first")
        await started.wait()
        await soul.tell("second")
    assert contents(soul) == ['User said: "first"', 'User said: "second"', "after"]
    assert soul.soul_memory == {"runs": 2}
    with pytest.raises(SoulError, match="can no longer act"):
        managers[0].speak("late")


async def test_an_event_is_a_detour_that_leaves_the_process_untouched():
    clock, said = ManualClock(), []
    async with walker(clock=clock, on_speak=said.append) as soul:
        for text in ["later ping", "b", "hi"]:
            await soul.tell(text)
        [event] = soul.pending_events
        assert (event.when, event.process, event.params) == (10, c, {"why": "due"})
        clock.advance(10)
        await soul.idle()
        await soul.tell("hi")
    assert said[-2:] == ["c 0 1 b {'why': 'due'}", "b 1 2 a {'from': 'a'}"]
    assert (soul.step[-2].role, soul.step[-2].content) == ("assistant", 'Ada remembered: "ping"')
    assert soul.pending_events == []


async def test_a_handler_can_hand_over_at_once():
    clock, said = ManualClock(), []
    async with walker(clock=clock, on_speak=said.append) as soul:
        await soul.tell("later b now")
        clock.advance(10)
        await soul.idle()
    assert said[1:] == ["c 0 1 a {'why': 'due'}", "b 0 1 c {'from': 'c'}"]
    assert soul.process is b


async def test_events_are_listed_soonest_first_and_can_be_cancelled():
    async def planner(step, manager):
        late = manager.schedule_event(a, "late", at=datetime.fromtimestamp(130, UTC))
        soon = manager.schedule_event(b, "soon", delay=5)
        assert [(e.id, e.when) for e in manager.pending_events] == [(soon, 105), (late, 130)]
        manager.cancel_event(soon)
        assert [event.id for event in manager.pending_events] == [late]
        with pytest.raises(SoulError, match="was cancelled"):
            manager.cancel_event(soon)
        with pytest.raises(UsageError, match="either"):
            manager.schedule_event(a, "when?")
        with pytest.raises(UsageError, match="number of seconds"):
            manager.schedule_event(a, "when?", delay="5m")
        return step

    clock, said = ManualClock(100), []
    async with Soul("Ada", planner, processes=[a, b], clock=clock, on_speak=said.append) as soul:
        await soul.tell("plan")
        clock.advance(1000)
        await soul.idle()
    assert said == ["a 0 1 planner {}"]


async def test_the_real_clock_fires_an_event_by_itself():
    async def timer(step, manager):
        if manager.perception.internal:
            manager.speak(f"{manager.invocation_count} {manager.params}")
        else:
            manager.schedule_event(timer, "ring", delay=0.01, params={"n": 1})
        return step

    said = asyncio.Queue()
    async with Soul("Ada", timer, on_speak=said.put_nowait) as soul:
        await soul.tell("set")
        assert await asyncio.wait_for(said.get(), 60) == "1 {'n': 1}"


async def test_a_switch_that_needs_a_count_never_comes_on_the_first_message(scripted):
    async def probes(step, manager):
        sure = await step.next(mental_query("It worked"))
        return (step, b) if sure.value and manager.invocation_count > 0 else step

    scripted.likes = ["yes"]
    async with Soul("Ada", probes, processes=[b]) as soul:
        await soul.tell("one")
        assert soul.process is probes
        await soul.tell("two")
        assert soul.process is b


async def test_misuse_is_explained():
    def plain(step, manager):
        return step

    async def other(step, manager):
        return step

    other.__name__ = "a"
    with pytest.raises(UsageError, match="async def"):
        Soul("Ada", plain)
    with pytest.raises(UsageError, match="Two processes are called 'a'"):
        Soul("Ada", a, processes=[other])
    with pytest.raises(SoulError, match="async with"):
        await walker().perceive("hi")


async def test_a_broken_character_does_not_spoil_later_turns():
    async def talker(step, manager):
        return await step.next(external_dialog())

    async with Soul("Ada", talker) as soul:
        await soul.tell("caf\udce9")
    assert contents(soul)[0] == 'User said: "caf?"'


async def test_waits_and_delays_keep_their_length_when_the_clock_is_set_back():
    class SetBack(Clock):
        by = 0

        def now(self):
            return super().now() - self.by

    async def rings(step, manager):
        manager.speak(manager.perception.content)
        return step

    async def pauses(step, manager):
        manager.schedule_event(rings, "after a delay", delay=0.01)
        manager.schedule_event(rings, "at a time", at=clock.now() + 100)
        asyncio.get_running_loop().call_soon(setattr, clock, "by", 3600)
        await manager.wait(0.05)
        return step

    clock, said = SetBack(), []
    async with Soul("Ada", pauses, processes=[rings], clock=clock, on_speak=said.append) as soul:
        await soul.tell("Hello")
        await soul.idle()
    assert said == ["after a delay"]
