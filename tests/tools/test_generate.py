import asyncio
from typing import TypedDict

import pytest

from ice.agents import NotApprovedException, ToolCall
from ice.errors import ModelError
from ice.recipe import recipe
from ice.recipes import Action, dispatch
from ice.tools import Context, ToolError, generate, tool, use_tool, use_tools


@tool(examples=["Double 4."])
def double(n: int) -> dict:
    """Double a number."""
    if n == 13:
        raise ZeroDivisionError
    return {"doubled": 2 * n}


@pytest.fixture
def native(scripted):
    scripted.native_tools = True
    return scripted


def results(chat):
    return [message["content"] for message in chat.messages if message["role"] == "tool"]


def offered(chat):
    return [each["name"] for each in chat.tools]


async def test_only_granted_tools_are_offered(native):
    native.replies = ["a", "b", "c"]
    with Context():
        await generate("One")
        use_tools([double, double])
        await generate("Two")
        await generate("Three", tools=[])
    assert [offered(chat) for chat in native.chats] == [[], ["double"], []]
    assert native.prompts[-1] == "One\na\nTwo\nb\nThree"


async def test_calls_run_at_once_and_come_back_in_order(native):
    second_ran = asyncio.Event()

    async def first():
        await second_ran.wait()
        return "first"

    async def second():
        second_ran.set()

    native.replies = [[ToolCall("a", "first", {}), ToolCall("b", "second", {})], "Done."]
    with Context([first, second]) as context:
        assert await generate("Go") == "Done."
    assert results(native.chats[1]) == ['"first"', "null"]
    assert [m["role"] for m in context.history] == [
        "user",
        "assistant",
        "tool",
        "tool",
        "assistant",
    ]


async def test_errors_go_back_to_the_model(native):
    asked = [{"n": 13}, {"n": "many"}, "{not json", {"n": 2}]
    native.replies = [[ToolCall(str(n), "double", each) for n, each in enumerate(asked)], "Four."]
    assert await generate("Go", tools=[double]) == "Four."
    raised, invalid, malformed, fine = results(native.chats[1])
    assert "ZeroDivisionError" in raised and "n: Input should be a valid integer" in invalid
    assert "JSON object" in malformed and fine == '{"doubled": 4}'


async def test_an_unknown_tool_or_a_fatal_error_fails_and_leaves_no_history(native):
    def spend():
        raise ModelError("No key.", fatal=True)

    native.replies = [[ToolCall("1", "erase", {})], [ToolCall("1", "spend", {})]]
    with Context([spend]) as context:
        with pytest.raises(ToolError, match="'erase'"):
            await generate("Go")
        with pytest.raises(ModelError, match="No key"):
            await generate("Go")
    assert context.history == []


async def test_an_interrupted_generation_leaves_no_history(native):
    started = asyncio.Event()

    async def wait():
        started.set()
        await asyncio.Event().wait()

    native.replies = [[ToolCall("1", "wait", {})]]
    with Context([wait]) as context:
        task = asyncio.create_task(generate("Go"))
        await started.wait()
        task.cancel()
        await asyncio.wait([task])
    assert task.cancelled() and context.history == []


async def test_a_tool_starts_with_nothing_and_leaks_nothing(native):
    async def inner():
        answer = await generate("Inside")
        use_tool(double)
        return answer

    native.replies = ["Hi.", [ToolCall("1", "inner", {})], "Within.", "Done."]
    with Context([inner]) as context:
        await generate("Hello")
        await generate("Go")
    assert (native.prompts[2], offered(native.chats[2])) == ("Inside", [])
    assert len(context.tools) == 1 and "Inside" not in str(context.history)


async def test_rounds_are_capped(native, caplog):
    native.replies = [[ToolCall("1", "double", {"n": 1})]] * 2 + ["Enough."]
    assert await generate("Go", tools=[double], max_rounds=2) == "Enough."
    assert offered(native.chats[2]) == [] and '{"doubled": 2}' in native.prompts[2]
    assert "after 2 rounds" in caplog.text


async def test_a_long_result_is_cut(native):
    native.replies = [[ToolCall("1", "dump", {})], "Long."]
    await generate("Go", tools=[tool(lambda: "x" * 10**6, name="dump")])
    assert results(native.chats[1])[0].endswith("x [cut: 984,002 more characters]")


async def test_sources_are_resolved_for_each_prompt(native, store):
    async def later():
        return [tool(lambda: 1, name="awaited")]

    def broken(arguments):
        raise OSError("down")

    native.replies = ["a", "b"]
    with Context(double):
        use_tools(later())
        use_tools(lambda arguments: tool(lambda: 1, name=arguments["prompt"]))
        use_tools(broken)
        await generate("one")
        run = await recipe.run(generate, prompt="two")
    assert [offered(c) for c in native.chats] == [["double", "awaited", n] for n in ("one", "two")]
    assert "skipped: OSError: down" in str(store.call(run.id, 1).fields["notices"])


async def test_without_native_tools_classify_picks_and_a_schema_writes(scripted, store):
    scripted.likes = lambda prompt: ["answer" if "doubled" in prompt else "double"]
    scripted.replies = [{"n": 21}, "It is 42."]
    run = await recipe.run(generate, prompt="Twice 21?", tools=[double])
    names = [call.name for call in store.calls(run.id)]
    assert names == ["generate", "classify", "chat", "double", "classify", "chat"]
    assert scripted.chats[0].schema == double.parameters
    assert run.result == "It is 42." and '{"doubled": 42}' in scripted.prompts[-1]


async def test_without_native_tools_a_repeated_call_ends_the_loop(scripted):
    seen = []

    def answer(n: int):
        """A tool whose name is taken."""
        seen.append(n)

    scripted.likes = ["answer"]
    scripted.replies = [{"n": 1}, {"n": 2}, {"n": 1}, "Done."]
    assert (await generate("Go", tools=[answer]), seen) == ("Done.", [1, 2])


async def test_a_small_model_gets_only_recent_turns(scripted):
    scripted.replies = ["a", "b", "c"]
    with Context():
        for prompt in ("x" * 7000, "Short", "Last"):
            await generate(prompt)
    assert scripted.prompts[-1] == "Short\nb\nLast"


async def test_approval_mode_asks_before_each_call(monkeypatch):
    seen, asked = [], []

    async def approve(description):
        asked.append(description)
        if len(asked) == 2:
            raise NotApprovedException("Not approved.")

    monkeypatch.setattr("ice.agents.approve", approve)
    keep = tool(lambda n: seen.append(n), name="keep")
    with recipe.settings(mode="approval"):
        await keep.call(n=1)
        with pytest.raises(NotApprovedException):
            await keep.call(n=2)
    assert (seen, asked) == ([1], ['Call keep with {"n": 1}', 'Call keep with {"n": 2}'])


async def test_a_tool_can_be_an_action(scripted):
    for action in (double, Action("twice", "multiply by two", double.recipe)):
        scripted.replies = [{"n": 4}]
        run = await recipe.run(dispatch, question="Twice four?", actions=[action])
        assert run.result == '{"doubled": 8}'


async def test_the_answer_can_have_a_type(scripted):
    class Place(TypedDict):
        city: str

    scripted.replies = [{"city": "Oslo"}]
    assert await generate("Where?", returns=Place) == {"city": "Oslo"}


async def test_a_key_in_a_tools_error_or_result_does_not_reach_the_model(
    native, monkeypatch, caplog
):
    monkeypatch.setenv("WEATHER_API_KEY", key := "made0up0weather0key")

    def weather():
        raise OSError(f"429 for https://weather.example/{key}/now")

    def settings():
        return {"text": f"WEATHER_API_KEY={key}"}

    native.replies = [[ToolCall("1", "weather", {}), ToolCall("2", "settings", {})], "Unknown."]
    await generate("Rain?", tools=[weather, settings])
    error, result = results(native.chats[1])
    assert "429" in error and "WEATHER" in result and key not in error + result + caplog.text


async def test_tools_whose_names_only_look_alike_are_all_offered(native):
    names = ["a.b", "a_b", "a_b_2", "x" * 64 + "get", "x" * 64 + "put"]
    tools = [tool(lambda name=name: name, name=name) for name in names]
    sent = ["a_b", "a_b_3", "a_b_2", "x" * 64, "x" * 62 + "_2"]
    native.replies = [[ToolCall(name, name, {}) for name in sent], "Done."]
    await generate("Go", tools=tools)
    assert offered(native.chats[0]) == sent
    assert results(native.chats[1]) == [f'"{name}"' for name in names]
