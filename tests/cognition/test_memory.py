from dataclasses import replace

import pytest

from ice.cognition import CortexStep, Entry
from ice.errors import UsageError


def user(content, **more):
    return {"role": "user", "content": content, **more}


def memory(letters):
    return CortexStep("Ada").with_memory([user(letter) for letter in letters])


def text(step):
    return "".join(entry.content for entry in step)


def test_an_entry_is_given_an_id_and_a_time_that_copies_keep():
    given = user("a", name="Bo", metadata={"seen": [1]})
    step = CortexStep("Ada").with_memory([given, user("b", id="mine", timestamp=5.0)])
    given["metadata"]["seen"].append(2)
    copy = step.with_region("notes", step)
    assert (step[1].id, step[1].timestamp) == ("mine", 5.0)
    assert (copy[0].id, copy[0].timestamp) == (step[0].id, step[0].timestamp)
    assert (step[0].name, step[0].metadata) == ("Bo", {"seen": [1]})


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("hello", "An entry looks like"),
        ([{"content": "x"}], "An entry looks like"),
        ({"role": "robot", "content": "x"}, "system, user, assistant, function"),
        (user(None), "must be text"),
        (user("x", mood="glad"), "no field 'mood'"),
    ],
)
def test_a_bad_entry_is_explained(entry, message):
    with pytest.raises(UsageError, match=message):
        memory("").with_memory(entry)


def test_children_inherit_and_list_their_ancestors():
    first = CortexStep("Ada", model="fake", tags={"case": 7})
    second = first.with_memory(user("a"))
    third = second.with_monologue("b")
    assert (third.name, third.model, third.tags, third.value) == ("Ada", "fake", {"case": 7}, None)
    assert third.ancestors == [first.id, second.id]
    assert len({first.id, second.id, third.id}) == 3
    assert (len(first), len(second), third[-1].role) == (0, 1, "assistant")
    with pytest.raises(AttributeError, match="never changes"):
        third.value = 1


async def test_editing_copies():
    async def double(entry):
        return replace(entry, content=entry.content * 2)

    step = memory("abc")
    assert text(step[1:]) == "bc"
    assert text(step.splice(1, 1, [user("x"), user("y")])) == "axyc"
    assert text(step.splice(-1, 1)) == "ab"
    assert text(step.filter(lambda entry: entry.content != "b")) == "ac"
    assert text(step.map(lambda entry: user(entry.content.upper()))) == "ABC"
    assert text(await step.map_async(double)) == "aabbcc"
    assert text(step.with_memory(memory("de"))) == "abcde"
    assert text(step.prepend(user("z"))) == "zabc"
    assert text(step.replace([user("q")])) == "q"
    assert step.find(lambda entry: entry.content > "a") is step[1]
    assert step.find(lambda entry: False) is None
    assert text(step) == "abc"


def test_regions_are_replaced_in_place_and_extended():
    step = memory("ab").with_region("core", user("C")).with_region("notes", user("N"))
    assert text(step) == "CNab"
    assert text(step.with_region("core", [user("D"), user("E")])) == "DENab"
    assert text(step.with_memory([user("D", region="core"), user("c")])) == "CDNabc"
    assert text(step.with_memory(user("X", region="new"))) == "CNXab"
    assert text(step.with_region("default", user("z"))) == "CNz"
    assert text(step.only_regions("notes", "default")) == "Nab"
    assert text(step.without_regions("default")) == "CN"


def test_an_order_of_regions_holds_once_or_is_remembered():
    step = memory("a").with_region("core", user("C"))
    assert text(step.order_regions("default")) == "aC"
    assert text(step.order_regions("top").with_region("top", user("T"))) == "CTa"
    ordered = step.with_regional_order("top", "core")
    assert text(ordered.with_region("top", user("T"))) == "TCa"
    assert text(ordered.with_memory(user("T", region="top"))) == "TCa"


def test_the_string_form_is_the_transcript():
    step = CortexStep("Ada").with_memory([Entry("system", "Be kind."), user("Hi", name="Bo")])
    assert str(step) == "system: Be kind.\nuser (Bo): Hi"
