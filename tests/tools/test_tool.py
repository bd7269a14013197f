import asyncio
import contextlib
import datetime
import functools
import inspect
import re
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal, TypedDict

import pytest
from pydantic import Field

from ice.errors import UsageError
from ice.recipe import recipe
from ice.recipes import direct
from ice.tools import Context, ToolError, tool, use_tool, use_tools


@dataclass
class Place:
    """A place.

    Attributes:
        city: Its name.
    """

    city: str
    floor: int = 0


class Stay(TypedDict, total=False):
    nights: int


@tool
def book(place: Place, day: datetime.date, stay: Stay, bed: Literal["one", "two"] = "one") -> str:
    """Book a room.

    Args:
        day: The first night.

    Returns:
        The booking's code.
    """
    return f"{place.city} {day.year} {stay} {bed}"


def test_schemas_come_from_annotations_and_the_docstring():
    assert (book.id, book.name, book.description) == (f"{__name__}:book", "book", "Book a room.")
    fields = book.parameters["properties"]
    assert book.parameters["required"] == ["place", "day", "stay"]
    assert fields["day"] == {"type": "string", "format": "date", "description": "The first night."}
    assert fields["bed"] == {"type": "string", "enum": ["one", "two"], "default": "one"}
    assert book.parameters["$defs"]["Place"]["properties"]["city"]["description"] == "Its name."
    assert "required" not in book.parameters["$defs"]["Stay"]
    assert book.returns == {"type": "string", "description": "The booking's code."}
    assert tool(book) is book


async def test_a_tool_stays_callable():
    @tool
    async def locate() -> Place:
        """Find the user."""
        return Place("Ghent")

    assert book(Place("Oslo"), datetime.date(2030, 1, 1), {}) == "Oslo 2030 {} one"
    assert (await locate(), locate.parameters) == (Place("Ghent"), None)
    assert inspect.iscoroutinefunction(locate) and not inspect.iscoroutinefunction(book)


async def test_arguments_are_validated_and_converted():
    good = {"place": {"city": "Oslo"}, "day": "2030-01-02", "stay": {"nights": "2"}}
    assert await book.call(good) == "Oslo 2030 {'nights': 2} one"
    with pytest.raises(ToolError, match=r"(?s)(?=.*bed: Input should be)(?=.*pets: Extra)"):
        await book.call(good, bed="three", pets=1)


async def test_every_kind_of_parameter_and_callable():
    def join(first: Annotated[str, "Goes first."], /, *rest: "int", schema="-", **more: bool):
        """Join."""
        return [first, rest, schema, more]

    class Counter:
        def add(self, n: int) -> int:
            """Add."""
            return n + 1

    joined = tool(join)
    assert joined.parameters["properties"]["first"]["description"] == "Goes first."
    assert await joined.call(first="a", rest=[1, 2], more={"x": 1}) == ["a", [1, 2], "-", {"x": 1}]
    assert await tool(Counter().add).call(n=1) == 2
    assert await tool(functools.partial(join, "b")).call() == ["b", [], "-", {}]
    with pytest.raises(UsageError, match=r"tool\(instance\.add\)"):
        tool(Counter.add)


@pytest.mark.parametrize("kind", [threading.Thread, Callable[[], int], list[type], "Undefined"])
def test_a_parameter_with_no_schema_is_named(kind):
    def bad(fine: int, worker: kind): ...

    with pytest.raises(UsageError, match="'worker' of bad has no JSON schema"):
        tool(bad)


def test_no_description_is_a_warning(caplog):
    tool(lambda: 1, name="mute")
    assert "mute has no description" in caplog.text


async def test_a_tool_that_hangs_meets_its_limit():
    release = threading.Event()

    async def waits():
        await asyncio.Event().wait()

    for hanging in (waits, lambda: release.wait()):
        with pytest.raises(ToolError, match=r"did not finish within 0\.05 s"):
            await tool(hanging, timeout=0.05).call()
    release.set()


@pytest.mark.parametrize("body", [lambda: next(iter([])), lambda: sys.exit(3)])
async def test_whatever_a_tool_raises_is_its_failure(body):
    with pytest.raises(ToolError, match=r"odd raised (StopIteration|SystemExit)"):
        await tool(body, name="odd").call()


async def test_a_call_is_an_effect_that_the_cache_never_skips(store):
    seen = []

    @tool
    async def note(text: str) -> int:
        """Keep a note."""
        seen.append(text)
        return len(seen)

    async def main():
        return [await note.call(text="a"), await note("a")]

    assert (await recipe.run(main)).result == [1, 2]
    run = await recipe.run(main)
    assert run.result == [3, 4]
    assert [(c.name, c.kind) for c in list(store.calls(run.id))[1:]] == [("note", "tool")] * 2


async def test_a_recipe_is_an_ordinary_call(store):
    async def main():
        return await tool(direct).call(question="Why?")

    calls = list(store.calls((await recipe.run(main)).id))
    assert (calls[1].name, calls[1].kind, calls[-1].kind) == ("direct", None, "model")


async def test_granting_needs_a_context_and_stays_in_it():
    with pytest.raises(UsageError, match="with Context"):
        use_tool(book)

    async def grant(count):
        with Context() as context:
            assert context.tools == []
            for _ in range(count):
                assert use_tool(book) is book
                await asyncio.sleep(0)
            return context.tools

    with Context() as outer:
        given = [book]
        assert use_tools(given) is given
        assert await asyncio.gather(grant(1), grant(2)) == [[book], [book, book]]
    assert outer.tools == [book]


async def test_what_partial_binds_is_not_the_models_to_see_or_change():
    def loans(title: str, branch: str, **more: str):
        """Count loans."""
        return [branch, more]

    bound = tool(functools.partial(loans, branch="harbour", shelf="A"))
    assert "harbour" not in str(bound.parameters) and "branch" not in bound.parameters["properties"]
    assert await bound.call(title="Tides") == ["harbour", {"shelf": "A"}]
    for given in ({"branch": "hill"}, {"more": {"branch": "hill"}}, {"more": {"shelf": "B"}}):
        with pytest.raises(ToolError, match="Bad arguments"):
            await bound.call(given, title="Tides")


async def test_a_pydantic_field_gives_a_default_and_a_description():
    @tool
    def label(
        amount: int = Field(gt=0),
        unit: str = Field(default="litres", description="The unit."),
        tags: list[str] = Field(default_factory=list),  # noqa: B008
    ):
        """Label an amount."""
        return f"{amount} {unit} {tags}"

    assert label.parameters["required"] == ["amount"]
    assert label.parameters["properties"]["unit"]["description"] == "The unit."
    assert await label.call(amount=3) == label(3) == "3 litres []"


@pytest.mark.parametrize(
    "middle",
    [
        "Args:\n    port: Its name.\n\nNote:\n    Baltic only.",
        "Note:\n    Baltic only.\n\nKeyword Args:\n    port: Its name.",
        "Parameters\n----------\nport : str\n    Its name.\n\nNotes\n-----\nBaltic only.",
        "Parameters\n----------\nport : str\n    Its name.\n\nBaltic only.",
        ".. note:: Baltic only.\n\n:param port: Its name.",
    ],
)
def test_all_of_a_docstring_reaches_the_model(middle):
    def tide(port: str): ...

    tide.__doc__ = f"Give the tide.\n\n{middle}\n\nNever ask twice."
    made = tool(tide)
    assert re.fullmatch(r"(?s)Give the tide.*Baltic only.*Never ask twice\.", made.description)
    assert "Its name" not in made.description
    assert made.parameters["properties"]["port"]["description"].startswith("Its name.")


async def test_what_a_tool_yields_is_gathered_within_its_time():
    def lines(count: int):
        for number in range(count):
            time.sleep(0.001)
            yield number

    async def async_lines(count: int):
        for number in lines(count):
            yield number

    async def stubborn(count: int):
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.sleep(count - 2)
        return [0, 1]

    for function in (lines, async_lines, stubborn):
        assert await tool(function).call(count=2) == [0, 1]
        with pytest.raises(ToolError, match="did not finish"):
            await tool(function, timeout=0.05).call(count=10**9)


async def test_a_tools_own_cancellation_is_its_failure():
    async def fetch():
        asyncio.current_task().cancel()
        await asyncio.sleep(1)

    with pytest.raises(ToolError, match="fetch was cancelled"):
        await tool(fetch).call()
