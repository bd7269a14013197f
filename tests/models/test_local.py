import asyncio
import json
import logging
import re
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download

from ice._models import Chat, load_model
from ice._models._convert import convert
from ice._models._llama_thread import engine
from ice._models._weights import find_weights
from ice.errors import ModelError
from ice.recipe import recipe
from tests.support.llama_server import TINY

pytestmark = [pytest.mark.model, pytest.mark.usefixtures("tiny_model")]


async def classify(prompt, *choices):
    probabilities, _ = await recipe.agent().classify(prompt=prompt, choices=choices)
    return probabilities


async def test_it_continues_a_prompt_and_marks_a_cut(store):
    async def count():
        return await recipe.agent().complete(prompt="a, b, c, d, e, f, g,", max_tokens=3)

    run = await recipe.run(count)
    call = store.call(run.id, 2)
    assert run.result == "h, i"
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
    assert await recipe.agent().complete(prompt="1, 2, 3, 4,", stop=",") == "5"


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


async def test_cancelling_one_request_leaves_the_others_running():
    agent = recipe.agent()
    endless = asyncio.ensure_future(agent.complete(prompt="1, 2, 3, 4, 5,", max_tokens=5000))
    other = asyncio.ensure_future(agent.complete(prompt="a, b, c, d, e, f, g,", max_tokens=24))
    assert await agent.complete(prompt="1, 2, 3, 4,", stop=",") == "5"
    assert not endless.done()
    endless.cancel()
    assert (await other).startswith("h, i, j, k, l")


async def test_a_long_reading_waits_its_turn_and_can_be_cancelled_meanwhile():
    agent, counting = recipe.agent(), ", ".join(map(str, range(1, 60))) + ","
    endless = asyncio.ensure_future(agent.complete(prompt="2, 4, 6, 8,", max_tokens=5000))
    assert await agent.complete(prompt="1, 2, 3, 4,", stop=",") == "5"
    dropped = asyncio.ensure_future(agent.complete(prompt=f"Dropped: {counting}", stop=","))
    kept = asyncio.ensure_future(agent.complete(prompt=f"Kept: {counting}", stop=","))
    await asyncio.sleep(0.2)
    dropped.cancel()
    endless.cancel()
    assert await kept == "60"


async def test_requests_that_cannot_fit_together_take_turns():
    asked = [f"{n}, {n + 1}, {n + 2}, {n + 3}," for n in (1, 2, 3)]
    replies = [recipe.agent().complete(prompt=p, stop=",", max_tokens=8000) for p in asked]
    assert await asyncio.gather(*replies) == ["5", "6", "7"]


async def test_a_forked_child_is_told_what_to_do_and_leaves_its_parent_working(ice):
    done = ice.python("-W", "ignore", "-c", FORK)
    assert done.stdout.splitlines() == ["5", "True", "6"]


FORK = """
import asyncio, os, sys
from ice.errors import ModelError
from ice.recipe import recipe
def ask(prompt):
    with recipe.settings(cache=False, trace=False):
        print(asyncio.run(recipe.agent().complete(prompt=prompt, stop=",")), flush=True)
ask("1, 2, 3, 4,")
if not os.fork():
    try:
        ask("a, b, c,")
    except ModelError as error:
        print("spawn" in str(error), flush=True)
    sys.exit()
os.wait()
ask("2, 3, 4, 5,")
"""

THINKER = """Today Date: {{ strftime_now("%d %B %Y") }}
{% for message in messages %}<|im_start|>{{ message.role }}
{{ message.content.replace("/think", "") }}<|im_end|>
{% endfor %}<|im_start|>assistant
{% if not enable_thinking %}<think></think>{% endif %}"""


@pytest.fixture(scope="module")
def thinker(tmp_path_factory):
    """The smallest model, under a template like SmolLM3's."""
    folder = tmp_path_factory.mktemp("thinker")
    find_weights(TINY)
    original = Path(hf_hub_download(TINY, "config.json", local_files_only=True)).parent
    for name in ("config.json", "tokenizer.json", "model.safetensors"):
        (folder / name).symlink_to(original / name)
    (folder / "tokenizer_config.json").write_text(json.dumps({"chat_template": THINKER}))
    convert(folder, folder / "thinker.gguf", "Q8_0")
    return str(folder / "thinker.gguf")


async def test_thoughts_are_apart_from_the_answer_and_its_limit(thinker, monkeypatch):
    monkeypatch.setattr("ice._models._local.THINKING_TOKENS", 12)
    heard, question = [], [{"role": "user", "content": "Is ice cold?"}]
    request = Chat(question, 6, 0, 0, {"type": "boolean"}, on_text=heard.append, thinking=True)
    reply = await load_model(f"local:{thinker}").chat(request)
    assert reply.thoughts and reply.usage.output_tokens > 12
    assert reply.text == "".join(heard) and reply.text in ("true", "false")
    plain = await load_model(f"local:{thinker}").chat(Chat(question, 2, 0, 0))
    assert plain.thoughts == ""


@pytest.fixture
def notices(monkeypatch, caplog):
    """Return what the user has been told since last asked, as if every wait were long."""
    monkeypatch.setattr("ice._models._progress.SECONDS_BETWEEN_NOTICES", 0)
    monkeypatch.setattr(logging.getLogger("ice"), "handlers", [caplog.handler])
    monkeypatch.setattr(logging.getLogger("ice"), "propagate", False)
    caplog.set_level(logging.INFO, "ice")

    def told():
        messages = caplog.messages
        caplog.clear()
        return messages

    return told


async def test_a_long_wait_shows_progress_but_not_inside_a_streamed_reply(
    thinker, notices, monkeypatch
):
    monkeypatch.setattr("ice._models._local.THINKING_TOKENS", 3)
    model, question = load_model(f"local:{thinker}"), [{"role": "user", "content": "Name a tree."}]
    long = {"type": "array", "items": {"type": "integer"}, "minItems": 3}  # It cannot stop early.
    await model.chat(Chat(question, 3, 0, 0, long, thinking=True))
    stages = {re.match(r"The model has (\w+)", notice)[1] for notice in notices()}
    assert stages == {"read", "thought", "written"}
    await model.chat(Chat(question, 3, 0, 0, long, on_text=lambda chunk: None))
    assert not [notice for notice in notices() if "written" in notice]


def test_a_long_conversion_shows_progress(thinker, notices, tmp_path):
    convert(Path(thinker).parent, tmp_path / "again.gguf", "F16")
    shares = [int(share) for share in re.findall(r"Converted (\d+)%", " ".join(notices()))]
    assert shares == sorted(shares) and shares[0] < shares[-1] == 100


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("model.safetensors", b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n"),
        ("model.safetensors", 10**6),
        ("model.safetensors", 0),
        ("config.json", 50),
        ("tokenizer.json", 50),
    ],
)
async def test_a_damaged_checkpoint_is_named(thinker, name, content):
    Path("copy").mkdir()
    for file in ("config.json", "tokenizer.json", "model.safetensors"):
        original = Path(thinker).with_name(file)
        if file != name:
            Path("copy", file).symlink_to(original)
            continue
        with original.open("rb") as whole:
            Path("copy", file).write_bytes(whole.read(content) if type(content) is int else content)
    with pytest.raises(ModelError, match=f"{name} is damaged or incomplete"):
        await recipe.agent("local:copy").complete(prompt="Hello")


async def test_a_prompt_has_no_date_and_the_users_text_is_whole(thinker):
    async def shown(llama):
        tokens = await llama.tokens.render([{"role": "user", "content": "See ibm.com/thinkpad"}])
        return (await llama.send("/detokenize", {"tokens": tokens}))["content"]

    prompt = await engine.run(find_weights(thinker), shown)
    assert prompt.startswith("<|im_start|>user\nSee ibm.com/thinkpad<|im_end|>")


async def test_which_models_follow_instructions(thinker):
    assert await load_model(f"local:{thinker}").follows_instructions()
    assert not await load_model(f"local:{TINY}").follows_instructions()


async def test_a_reply_is_chosen_under_the_chat_template():
    question = [{"role": "user", "content": "What is the capital of France? Give one word."}]
    scores = await load_model(f"local:{TINY}").choose(question, ["Rome", "Paris"], seed=0)
    assert scores.weights[1] > 10 * scores.weights[0] > 0
