import asyncio
import enum
import itertools
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
from pydantic import BaseModel

from ice._models import Scores, Usage
from ice.errors import IceError, ModelError, UsageError
from ice.recipe import recipe
from ice.replay import NewEffectError, ReplayError, diff, replay
from ice.replay._order import Turnstile
from ice.replay._recorded import Recorded
from ice.replay._running import Replay
from ice.trace import add_fields, effect, trace

counter = itertools.count()


@effect
async def tick(label: str = "", seconds: float = 0) -> int:
    await asyncio.sleep(seconds)
    return next(counter)


def ask(prompt, **options):
    return recipe.agent().complete(prompt=prompt, **options)


async def chain(topic="cats"):
    first = await ask(f"Describe {topic}")
    aside = await ask("An aside")
    return await ask(f"Shorten: {first}") + aside


async def edited_chain(topic="cats"):
    first = await ask(f"Describe big {topic}")
    aside = await ask("An aside")
    return await ask(f"Shorten: {first}") + aside


async def test_an_edit_runs_that_step_and_what_depends_on_it(scripted, store):
    scripted.replies = str.upper
    run = await recipe.run(chain)
    scripted.prompts.clear()
    again = await replay(run.id, recipe=edited_chain)
    assert scripted.prompts == ["Describe big cats", "Shorten: DESCRIBE BIG CATS"]
    assert (again.replayed, again.executed, again.recorded) == (1, 2, run.result)
    assert [call.served for call in store.calls(again.id)] == [None, None, "replay", None]
    assert store.run(again.id).origin == run.id


async def test_the_recorded_model_is_used_unless_another_is_named(monkeypatch, store):
    run = await recipe.run(chain)
    monkeypatch.setenv("ICE_MODEL", "openai:needs-a-key")
    again = await replay(run.id, recipe=chain)
    assert (again.result, again.executed, store.run(again.id).input_tokens) == (run.result, 0, 0)
    with recipe.settings(model="local"), pytest.raises(NewEffectError, match="another model"):
        await replay(run.id, recipe=chain, strict=True)


async def test_strict_shows_the_difference_even_if_the_recipe_swallows_errors(store):
    async def careless(topic="cats"):
        try:
            return await edited_chain(topic)
        except Exception:
            return "fine"

    run = await recipe.run(chain)
    with pytest.raises(NewEffectError, match=r"call 2.*\n  prompt: Describe \{\+big \+\}cats"):
        await replay(run.id, recipe=careless, strict=True)
    assert store.run("last").status == "error"


async def test_one_more_sample_is_new_but_one_more_deterministic_request_is_not():
    async def many(count):
        return [(await ask("Sample", temperature=1), await ask("Fixed")) for _ in range(count)]

    run = await recipe.run(many, count=2)
    more = await replay(run.id, recipe=many, args={"count": 3})
    assert (more.result[:2], more.replayed, more.executed) == (run.result, 5, 1)
    assert len(set(more.result)) == 3


async def test_samples_stay_with_their_branches_when_the_order_is_edited():
    async def branch(name):
        return await tick()

    async def forwards():
        return {name: await traced(name) for name in "abc"}

    async def backwards():
        return {name: await traced(name) for name in "cba"}

    traced = trace(branch)
    run = await recipe.run(forwards)
    again = await replay(run.id, recipe=backwards)
    assert (again.result, again.executed) == (run.result, 0)


async def test_an_effect_that_is_no_longer_asked_for_blocks_nothing():
    async def some(labels):
        return await asyncio.gather(*(tick(label, 0.01) for label in labels))

    run = await recipe.run(some, labels="abcd")
    again = await replay(run.id, recipe=some, args={"labels": "db"}, strict=True)
    assert again.result == [run.result[3], run.result[1]]


async def test_a_time_limit_that_was_met_is_met_again_without_running_anything():
    async def impatient(limit):
        try:
            return await asyncio.wait_for(tick("slow", 1000), limit)
        except TimeoutError:
            return "gave up"

    run = await recipe.run(impatient, limit=0.01)
    assert (await replay(run.id, recipe=impatient, strict=True)).result == "gave up"


class Custom(Exception):
    def __init__(self, code, reason):
        self.code, self.reason = code, reason

    def __str__(self):
        return f"{self.code}: {self.reason}"


FAILURES = [
    ValueError("bad"),
    KeyError("name"),
    FileNotFoundError(2, "No such file", "notes.txt"),
    ModelError("The server is down."),
    Custom(404, "gone"),
]


@pytest.mark.parametrize("failure", FAILURES, ids=lambda failure: type(failure).__name__)
async def test_a_failure_comes_back_as_its_type(failure, store):
    @effect
    async def flaky():
        raise failure

    async def careful():
        try:
            await flaky()
        except type(failure) as error:
            return f"{type(error).__name__} {error}"

    run = await recipe.run(careful)
    again = await replay(run.id, recipe=careful, strict=True)
    assert (again.result, again.replayed) == (run.result, 1)
    assert diff(store, run.id, again.id).equal
    assert (await replay(run.id, recipe=careful, retry_failed=True)).executed == 1


async def test_a_failure_that_doomed_the_run_is_tried_again():
    failures = [IceError("The key is wrong.", fatal=True)]

    @effect
    async def guarded():
        if failures:
            raise failures.pop()
        return "in"

    async def work():
        return [await tick(), await guarded()]

    with pytest.raises(IceError):
        await recipe.run(work)
    again = await replay("last", recipe=work)
    assert (again.result[1], again.replayed, again.executed) == ("in", 1, 1)


async def test_a_redacted_result_is_never_served(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-0123456789abcdefghij")

    @effect
    async def look_up():
        return f"Bearer {key}"

    async def work():
        return key in await look_up()

    run = await recipe.run(work)
    again = await replay(run.id, recipe=work)
    assert (again.result, again.executed) == (True, 1)


async def test_a_warning_and_fields_come_back_and_inner_calls_do_not(scripted, store, caplog):
    async def vague(prompt, choices, **options):
        return Scores([0.01, 0.02], "fake", 0.03, Usage("scripted", 1, 1, 0.0))

    @effect
    async def outer():
        add_fields(source="here")
        return await tick()

    async def work():
        await recipe.agent().classify(prompt="Well?", choices=(" a", " b"))
        return await outer()

    scripted.score = vague
    run = await recipe.run(work)
    caplog.clear()
    again = await replay(run.id, recipe=work, strict=True)
    old, new = list(store.calls(run.id)), list(store.calls(again.id))
    assert [call.name for call in old[len(new) :]] == ["tick"]
    assert [call.fields for call in new] == [call.fields for call in old[:3]]
    assert caplog.text.count("Only 3.0%") == 1
    assert diff(store, run.id, again.id).equal


class Tone(enum.Enum):
    DRY = "dry"


@dataclass
class Reader:
    name: str
    ages: tuple[int, ...]


class Shelf(BaseModel):
    titles: list[str]


async def test_arguments_and_effect_results_get_their_types_back():
    @effect
    async def fetch() -> tuple[Reader, Shelf]:
        return Reader("Ann", (next(counter),)), Shelf(titles=["Emma"])

    async def typed(path: Path, tone: Tone, reader: Reader, shelf: Shelf, loose: str):
        return path, tone, reader, shelf, loose, await fetch()

    given = {"path": Path("a"), "tone": Tone.DRY, "reader": Reader("Bo", (1, 2)), "loose": 5}
    run = await recipe.run(typed, shelf=Shelf(titles=[]), **given)
    assert (await replay(run.id, recipe=typed, strict=True)).result == run.result


async def test_what_cannot_be_started_again_says_why():
    async def inner(client=None):
        return await tick()

    async def other(question):
        pass

    run = await recipe.run(inner, client=object())
    with pytest.raises(ReplayError, match="no recipe that can be imported"):
        await replay(run.id)
    with pytest.raises(ReplayError, match=r"'client' .* could not be stored whole"):
        await replay(run.id, recipe=inner)
    with pytest.raises(ReplayError, match="does not take the arguments"):
        await replay(run.id, recipe=other, args={"client": 1})
    assert (await replay(run.id, recipe=inner, args={"client": object()})).result == run.result


async def test_an_effect_is_async_and_returns_data():
    @effect
    async def opaque():
        return object()

    async def work():
        return await opaque()

    assert type(await opaque()) is object
    with pytest.raises(UsageError, match="opaque cannot be stored"):
        await recipe.run(work)
    with pytest.raises(TypeError, match="async def"):
        effect(lambda: 1)


async def test_branches_end_as_they_did_however_long_they_take_to_unwind():
    async def ranking():
        gate = asyncio.Event()

        @effect
        async def together(label: str) -> str:
            await gate.wait()
            return label

        @trace
        async def nested(label, depth):
            if depth:
                return (await asyncio.gather(nested(label, depth - 1)))[0]
            return await together(label)

        tasks = []
        for label, depth in [("deep", 2), ("flat", 0)]:
            tasks.append(asyncio.create_task(nested(label, depth)))
            for _ in range(5):
                await asyncio.sleep(0)
        gate.set()  # The deep branch's effect finishes first, in the same turn as the other's.
        return [await each for each in asyncio.as_completed(tasks)]

    run = await recipe.run(ranking)
    again = await replay(run.id, recipe=ranking, strict=True)
    assert again.result == run.result == ["flat", "deep"]


@pytest.fixture
def pauses(monkeypatch):
    """How long a replay was prepared to wait, each time that it waited in vain."""
    waits, real = [], Turnstile._changes_within

    async def watched(self, seconds):
        if not (changed := await real(self, seconds)):
            waits.append(seconds)
        return changed

    monkeypatch.setattr(Turnstile, "_changes_within", watched)
    return waits


async def test_a_dropped_effect_costs_none_of_the_time_that_effects_took(pauses, store):
    async def some(labels):
        await tick("slow")
        return await asyncio.gather(*(tick(label, 0.01) for label in labels))

    run = await recipe.run(some, labels="abc")
    recorded = Recorded(store, run.id)
    recorded.run.started -= 100  # As if the first effect had taken that long.
    for call in (recorded.calls[1], recorded.calls[2]):
        call.started -= 100
    again = await Replay(recorded, recipe=some, args={"labels": "bc"}).run()
    assert again.result == run.result[1:]
    assert sum(pauses) == pytest.approx(0.5 + recorded.calls[3].started - recorded.calls[2].ended)


async def test_nothing_waits_for_what_a_finished_call_left_out(pauses):
    labels = ["kept", "dropped"]

    @trace
    async def part():
        return min([await tick(label) for label in labels])

    async def whole():
        return await part(), await tick("after")

    run = await recipe.run(whole)
    labels.pop()
    assert (await replay(run.id, recipe=whole, strict=True)).result == run.result
    assert pauses == []


@pytest.mark.parametrize("traced", [True, False])
async def test_order_holds_across_a_pause_longer_than_the_grace(monkeypatch, traced):
    monkeypatch.setattr("ice.replay._order.GRACE_SECONDS", 0.05)
    sleeps = [0.15, 0.8]  # Shorter in the replay, which leaves a busy machine some room.

    async def racing():
        order, woken = [], asyncio.Event()

        async def late():
            # A thread leaves no timer to see, and an untraced branch no call to measure.
            seconds = sleeps.pop()
            await (asyncio.to_thread(time.sleep, seconds) if traced else asyncio.sleep(seconds))
            await tick("late")
            order.append("late")
            woken.set()

        @effect
        async def slow():
            await woken.wait()

        async def early():
            await tick("early", 0.78)
            await slow()
            order.append("early")

        await asyncio.gather(early(), trace(late)() if traced else late())
        return order

    run = await recipe.run(racing)
    assert (await replay(run.id, recipe=racing, strict=True)).result == ["late", "early"]
