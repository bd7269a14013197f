import asyncio

from hypothesis import given, strategies as st

from ice.recipe import recipe
from ice.replay import diff, fork
from ice.replay._diff import Shift
from ice.replay._words import compare


async def read(name):
    return await recipe.agent().complete(prompt=f"Read the {name} page")


async def survey():
    answers = await asyncio.gather(*map(read, PAGES))
    odds, _ = await recipe.agent().classify(prompt="Enough?", choices=(" Yes", " No"))
    return " ".join(sorted(answers)) if odds.best == " Yes" else await read("last")


PAGES = ["red", "green", "blue"]


def states(found):
    return [(pair.name, pair.state) for pair in found.pairs if pair.state != "same"]


async def test_the_order_of_parallel_calls_makes_no_difference(scripted, store, monkeypatch):
    scripted.replies, scripted.likes = str.upper, ["Yes"]
    first = await recipe.run(survey)
    monkeypatch.setitem(globals(), "PAGES", PAGES[::-1])
    found = diff(store, first.id, (await recipe.run(survey)).id)
    assert (found.equal, found.first, len(found.pairs)) == (True, None, 8)


async def test_a_changed_call_is_paired_with_the_one_most_like_it(scripted, store, monkeypatch):
    scripted.replies, scripted.likes = str.upper, ["Yes"]
    first = await recipe.run(survey)
    monkeypatch.setitem(globals(), "PAGES", ["new", "dark blue", "green", "red"])
    found = diff(store, first.id, (await recipe.run(survey)).id)
    assert states(found) == [
        *[("survey", "changed"), ("read", "added"), ("complete", "added")],
        *[("read", "changed"), ("complete", "changed")],
    ]
    assert found.first == 1
    prompt = next(c for pair in found.pairs for c in pair.changes if c.name == "prompt")
    assert prompt.words == [("same", "Read the "), ("added", "dark "), ("same", "blue page")]


async def test_runs_first_part_at_the_forked_call(scripted, store):
    scripted.replies, scripted.likes = str.upper, ["Yes"]
    run = await recipe.run(survey)
    found = diff(store, run.id, (await fork(run.id, 8, choose="No", recipe=survey)).id)
    first = found.pairs[found.first]
    assert (first.name, first.left, first.served) == ("classify", 8, "fork")
    assert first.shifts == [Shift(" Yes", 1 / 1.1, 0), Shift(" No", 0.1 / 1.1, 1)]
    assert found.pairs[0].inside
    found = diff(store, run.id, (await fork(run.id, 2, result="x", recipe=survey)).id)
    assert states(found) == [("survey", "changed"), ("read", "changed")]
    assert found.first == 1


@given(*[st.text("ab .\n\té", max_size=40)] * 2)
def test_the_pieces_spell_both_texts(left, right):
    pieces = compare(left, right)
    assert "".join(text for state, text in pieces if state != "added") == left
    assert "".join(text for state, text in pieces if state != "removed") == right


def test_a_word_is_found_in_a_very_long_text():
    filler = "so it goes on " * 100_000
    pieces = compare(f"{filler}cat {filler}", f"{filler}dog {filler}")
    assert [piece for piece in pieces if piece[0] != "same"] == [
        ("removed", "cat"),
        ("added", "dog"),
    ]


def test_a_number_is_one_word():
    assert compare("p 0.25.", "p 0.75.")[1:3] == [("removed", "0.25"), ("added", "0.75")]
