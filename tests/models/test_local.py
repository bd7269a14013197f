import asyncio
import json
from pathlib import Path

import pytest

from ice.errors import ModelError
from ice.recipe import recipe

pytestmark = [pytest.mark.model, pytest.mark.usefixtures("tiny_model")]


async def classify(prompt, *choices):
    probabilities, _ = await recipe.agent().classify(prompt=prompt, choices=choices)
    return probabilities


async def test_it_continues_a_prompt_and_marks_a_cut(store):
    async def count():
        return await recipe.agent().complete(prompt="one, two, three, four,", max_tokens=3)

    run = await recipe.run(count)
    call = store.call(run.id, 2)
    assert run.result == "five, six"
    assert (call.fields, call.output_tokens) == ({"truncated": True}, 3)
    assert call.model == "local:HuggingFaceTB/SmolLM2-135M-Instruct"


async def test_whole_choices_are_scored_exactly():
    prompt = "The Statue of Liberty stands in the harbor of"
    probabilities = await classify(prompt, " New Delhi", " New York")
    assert (probabilities.best, probabilities.method) == (" New York", "exact")
    assert sum(probabilities.values()) == pytest.approx(1)
    assert 0.1 < probabilities.coverage <= 1


async def test_ten_is_not_read_as_one():
    assert (await classify("5, 6, 7, 8, 9, ", *map(str, range(1, 11))))["10"] > 0.8


async def test_choices_may_split_characters_into_tokens():
    assert (await classify("猫 犬 猫 犬 猫 犬 猫 犬 猫", " 鳥", " 犬")).best == " 犬"


async def test_a_prompt_past_the_window_is_refused():
    with pytest.raises(ModelError, match="context window of 8,192") as raised:
        await recipe.agent().complete(prompt="word " * 9000)
    assert not raised.value.fatal


async def test_cancelling_frees_the_model():
    endless = recipe.agent().complete(prompt="1, 2, 3, 4, 5, 6, 7," * 400, max_tokens=2000)
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(endless, 1)
    assert await recipe.agent().complete(prompt="one, two, three, four,", stop=",") == "five"


@pytest.mark.parametrize(
    ("source", "cause"),
    [("missing.gguf", "no model at"), ("text.gguf", "not a GGUF"), ("other", "GPT2LMHeadModel")],
)
async def test_a_bad_source_is_named(source, cause):
    Path("text.gguf").write_text("hello")
    Path("other").mkdir()
    for name in ("config.json", "tokenizer.json", "model.safetensors"):
        Path("other", name).write_text(json.dumps({"architectures": ["GPT2LMHeadModel"]}))
    with pytest.raises(ModelError, match=cause) as raised:
        await recipe.agent(f"local:{source}").complete(prompt="Hello")
    assert raised.value.fatal


@pytest.mark.usefixtures("small_model")
async def test_a_bare_float_ends_when_it_is_full():
    messages = [{"role": "user", "content": "How likely is rain in London tomorrow?"}]
    chance = {"type": "number", "minimum": 0, "maximum": 1}
    reply = await recipe.agent().chat(messages=messages, returns=chance, max_tokens=48)
    assert 0 <= reply.value <= 1 and len(reply.text) < 24 and not reply.truncated
