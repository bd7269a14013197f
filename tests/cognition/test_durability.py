import asyncio
import sqlite3
from pathlib import Path

import pytest

from ice.cognition import ManualClock, Soul, SoulError, external_dialog
from ice.errors import StoreError
from ice.store._souls import SoulStore

SCRIPT = """
import asyncio, sys
from ice.cognition import ManualClock, Soul

async def counts(step, manager):
    text = manager.perception.content
    if text == "one":
        manager.schedule_event(counts, "alarm", delay=60)
    if text == "two" and sys.argv[1] == "hang":
        manager.schedule_event(counts, "never committed", delay=1)
        hanging.set()
        await asyncio.Event().wait()
    print(text, manager.invocation_count, flush=True)
    return step

async def main():
    clock = ManualClock(0 if sys.argv[1] == "hang" else 1000)
    async with Soul("Ada", counts, clock=clock) as soul:
        if sys.argv[1] == "hang":
            for text in ("one", "two", "three"):
                await soul.perceive(text)
            await hanging.wait()
            print("accepted", flush=True)
    print(len(soul.step), "entries")

hanging = asyncio.Event()
asyncio.run(main())
"""


async def first(step, manager):
    manager.soul_memory["name"] = "Bo"
    manager.schedule_event(second, "ring", delay=5, params={"bell": 1})
    note = {"role": "system", "content": "Note", "metadata": {"k": [1]}}
    return (
        step.with_regional_order("notes").with_region("notes", note),
        second,
        {"params": {"p": 1}},
    )


async def second(step, manager):
    manager.process_memory.setdefault("heard", []).append(manager.perception.content)
    manager.speak(
        f"{manager.invocation_count} {manager.previous_process.__name__} {manager.params}"
        f" {manager.process_memory['heard']} {manager.soul_memory}"
    )
    return step[:-2] if manager.perception.content == "trim" else step


def ada(**options):
    return Soul("Ada", first, processes=[second], clock=ManualClock(), **options)


async def test_everything_comes_back(store):
    async with ada() as before:
        for text in ("a", "b", "trim"):
            await before.tell(text)
    async with ada() as after:
        assert list(map(vars, after.step)) == list(map(vars, before.step))
        assert after.step.region_order == ("notes",)
        assert after.pending_events == before.pending_events
        assert await after.tell("c") == ["2 first {'p': 1} ['b', 'trim', 'c'] {'name': 'Bo'}"]
    runs = store.runs()
    assert [run.args["perception"]["content"] for run in runs] == ["c", "trim", "b", "a"]
    assert {(run.conversation, run.recipe) for run in runs} == {(before.conversation, None)}
    await after.forget()
    async with ada() as anew:
        assert (len(anew.step), anew.process) == (0, first)


def test_after_a_kill_nothing_is_lost_and_nothing_comes_twice(ice):
    Path("soul.py").write_text(SCRIPT)
    child = ice.start("soul.py", "hang")
    assert [child.stdout.readline(), child.stdout.readline()] == ["one 0\n", "accepted\n"]
    assert "'Ada' is already open" in ice.python("soul.py", "resume").stderr
    child.kill()
    child.wait()
    assert ice.python("soul.py", "resume").stdout == "two 1\nthree 2\nalarm 3\n5 entries\n"
    assert ice.python("soul.py", "resume").stdout == "5 entries\n"


async def test_leaving_by_an_error_keeps_unfinished_turns_for_next_time():
    async def listens(step, manager):
        started.set()
        await go.wait()
        return step

    started, go = asyncio.Event(), asyncio.Event()
    with pytest.raises(KeyError):
        async with Soul("Ada", listens) as soul:
            turns = [await soul.perceive(text) for text in "ab"]
            await started.wait()
            raise KeyError
    assert [turn.status for turn in turns] == ["dropped", "dropped"]
    go.set()
    async with soul:
        pass
    assert [entry.content for entry in soul.step[1:]] == ['User said: "a"', 'User said: "b"']


async def test_a_renamed_process_is_named_and_can_be_mapped():
    async def successor(step, manager):
        return step

    async with ada() as soul:
        await soul.tell("a")
    with pytest.raises(SoulError, match=r"called 'second'.*renamed="):
        async with Soul("Ada", first, processes=[successor]):
            pass
    async with Soul("Ada", first, renamed={"second": successor}, clock=ManualClock()) as soul:
        assert soul.process is soul.pending_events[0].process is successor


@pytest.mark.parametrize("value", [{1, 2}, (1, 2), {1: "a"}, float("nan"), object()])
async def test_state_that_cannot_be_stored_fails_its_turn_alone(value):
    async def hoards(step, manager):
        manager.soul_memory["kept"] = value if manager.perception.content == "bad" else 1
        return step

    async with Soul("Ada", hoards) as soul:
        with pytest.raises(SoulError, match=r"soul_memory\['kept'\] cannot be stored"):
            await soul.tell("bad")
        await soul.tell("good")
    assert soul.soul_memory == {"kept": 1}


async def test_no_key_reaches_the_store_and_other_state_comes_back_whole(monkeypatch):
    async def hoards(step, manager):
        manager.soul_memory.update(odd, **{key: [key]})
        manager.schedule_event(hoards, key, delay=5, params={"with": key})
        return step.with_memory({"role": "user", "content": "", "metadata": {"with": key}})

    key = "sk-soul-0123456789abcdef"
    odd = {"secret": "the butler", "$ice": "cut", "big": 2**70, "half": "\ud800"}
    monkeypatch.setenv("SOME_API_KEY", key)
    async with Soul("Ada", hoards, clock=ManualClock()) as soul:
        await soul.tell(f"My key is {key}")
        assert key in soul.step[1].content
    assert not any(key.encode() in file.read_bytes() for file in Path("traces").glob("*.db*"))
    async with soul:
        assert "My key is [ice:secret" in soul.step[1].content
        assert odd.items() <= soul.soul_memory.items()


async def test_a_commit_that_fails_is_made_up_by_the_next(monkeypatch):
    async def full(*args):
        raise StoreError("The disk is full.")

    async with ada() as soul:
        with monkeypatch.context() as patch, pytest.raises(StoreError):
            patch.setattr(SoulStore, "commit", full)
            await soul.tell("a")
        await soul.tell("b")
    async with ada() as after:
        pass
    assert after.step.entries == soul.step.entries


async def test_the_store_grows_linearly(monkeypatch):
    async def chats(step, manager):
        return await step.next(external_dialog())

    def size():
        connection = sqlite3.connect("traces/ice.db")
        [pages] = connection.execute("PRAGMA page_count").fetchone()
        connection.close()
        return pages

    sizes = []
    async with Soul("Ada", chats) as soul:
        for turn in range(200):
            await soul.tell(f"Message {turn}. " + "Some words to make it longer. " * 5)
            if turn % 50 == 49:
                sizes.append(size())
    assert sizes[3] - sizes[2] < 1.25 * (sizes[1] - sizes[0])


async def test_a_turn_refuses_replay_and_pruning_leaves_the_soul(ice):
    async with ada() as before:
        await before.tell("a")
    assert "turn of a conversation" in ice("replay", "last").stderr
    assert ice("prune", "--keep", 0).returncode == 0
    assert ice.json("runs") == []
    async with ada() as after:
        assert (after.step.entries, after.process) == (before.step.entries, second)


async def test_a_soul_whose_folder_has_moved_is_stored_anew():
    async with ada() as soul:
        await soul.tell("a")
        Path("traces").rename("old")
        await soul.tell("b")
    async with ada() as after:
        assert after.step.entries == soul.step.entries
        assert after.pending_events == soul.pending_events != []


async def test_a_turn_writes_only_the_events_that_it_changes(monkeypatch):
    async def plans(step, manager):
        if manager.perception.content == "plan":
            for number in range(50):
                manager.schedule_event(plans, str(number), delay=60)
        if manager.perception.content == "cancel":
            manager.cancel_event(manager.pending_events[0].id)
        return step

    written, commit = [], SoulStore.commit
    async with Soul("Ada", plans, clock=ManualClock()) as soul:
        await soul.tell("plan")
        monkeypatch.setattr(SoulStore, "commit", lambda s, c: written.append(c) or commit(s, c))
        await soul.tell("nothing")
        await soul.tell("cancel")
    assert [len(changes.events) for changes in written] == [0, 1]
    async with Soul("Ada", plans, clock=ManualClock()) as after:
        assert [e.perception.content for e in after.pending_events] == list(map(str, range(1, 50)))
