import threading
from dataclasses import dataclass
from typing import Literal, TypedDict

import pytest
from pydantic import BaseModel, Field, TypeAdapter

from ice.agents import ToolCall
from ice.errors import ModelError, UsageError
from ice.recipe import recipe
from ice.tools import Context, generate, generative, tool, use_tool


@dataclass
class Character:
    """Someone.

    Attributes:
        name: What friends say.
    """

    name: str
    alignment: Literal["good", "evil"]


class Rating(BaseModel):
    stars: int = Field(ge=1, le=5)


class Point(TypedDict):
    x: int


@dataclass
class Route:
    points: list[Point]


@generative
async def create(role: str, *traits: str, age: int = 30) -> Character:
    """Create a character.

    Args:
        role: Their job.
    """


def offered(chat):
    return [each["name"] for each in chat.tools]


@pytest.mark.parametrize(
    "kind", [Character, Rating, Point, Route, Literal["a", 2], list[int], bool, int | None]
)
async def test_the_value_has_the_annotated_type(kind):
    @generative
    async def make() -> kind:
        """Make one."""

    value = await make()
    assert TypeAdapter(kind).validate_python(value, strict=True) == value


async def test_the_prompt_holds_instructions_arguments_and_descriptions(scripted):
    scripted.replies = [{"name": "Ida", "alignment": "good"}]
    assert await create("cook", "tall", "shy") == Character("Ida", "good")
    assert scripted.prompts == [
        'Create a character.\n\nrole (Their job.): "cook"\ntraits: ["tall", "shy"]\nage: 30\n\n'
        "The result: Someone.\nname: What friends say."
    ]


async def test_an_invalid_value_is_retried_and_then_raised(scripted):
    bad = {"name": "Ida", "alignment": "in-between"}
    scripted.replies = [bad, bad | {"alignment": "evil"}, bad, bad, bad]
    assert await create("cook") == Character("Ida", "evil")
    with pytest.raises(ModelError, match="no valid value in 3 attempts"):
        await create("cook")


async def test_text_nothing_and_instructions(scripted):
    async def text():
        """Unused."""

    async def nothing() -> None:
        """Think."""

    scripted.replies = ["Some text.", "Hm."]
    assert await generative(text, instructions="Speak.")() == "Some text."
    assert await generative(nothing)() is None
    assert scripted.prompts == ["Speak.", "Think."]


def test_what_cannot_work_is_refused_when_defined():
    async def empty(): ...

    async def odd() -> threading.Thread:
        """Make a thread."""

    with pytest.raises(UsageError, match="empty prompt"):
        generative(empty)
    with pytest.raises(UsageError, match="result of odd has no JSON schema"):
        generative(odd)


async def test_tools_come_from_where_it_was_defined(scripted):
    async def stub():
        """Go."""

    late, other, extra = (tool(lambda: 1, name=name) for name in ("late", "other", "extra"))
    scripted.native_tools, scripted.replies = True, lambda prompt: "ok"
    homeless = generative(stub)
    with Context():
        inherits, opts_out = generative(stub), generative(stub, tools=[])
        use_tool(late)
        use_tool(inherits)
    with Context([other]):
        for function in (inherits, opts_out, inherits.using(tools=[extra], system="Be"), homeless):
            await function()
    assert list(map(offered, scripted.chats)) == [["late"], [], ["late", "extra"], ["other"]]
    assert scripted.chats[2].messages[0] == {"role": "system", "content": "Be"}
    with pytest.raises(UsageError, match="nonsense"):
        await inherits.using(model="nonsense:1")()


async def test_history_is_shared_when_called_directly_but_not_as_a_tool(scripted, store):
    ida = {"name": "Ida", "alignment": "good"}
    scripted.native_tools = True
    scripted.replies = ["Hi.", ida, [ToolCall("1", "create", {"role": "spy"})], ida, "Done."]
    with Context():
        await generate("Hello")
        await create("cook")
        run = await recipe.run(generate, prompt="Cast it", tools=[create])
    assert scripted.prompts[1].startswith("Hello") and '"Ida"' in scripted.prompts[2]
    assert scripted.prompts[3].startswith("Create")
    _, _, called, nested, _ = store.calls(run.id)
    assert (called.name, called.kind, nested.parent) == ("create", None, called.id)


async def test_it_is_a_recipe_and_a_tool(store):
    run = await recipe.run(create, role="cook")
    assert [call.name for call in store.calls(run.id)] == ["create", "chat"]
    assert tool(create) is create and create.parameters["required"] == ["role"]


async def test_depth_is_capped(scripted):
    @generative(tools=lambda arguments: [again])
    async def again() -> str:
        """Go on."""

    def reply(prompt):
        fresh = scripted.chats[-1].tools and prompt == "Go on."
        return [ToolCall("1", "again", {})] if fresh else "End."

    scripted.native_tools, scripted.replies = True, reply
    assert await again() == "End."
    assert [len(chat.tools) for chat in scripted.chats] == [1, 1, 1, 0, 1, 1, 1]
