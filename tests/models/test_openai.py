import math

import pytest

from ice.errors import ModelError
from ice.recipe import recipe


@pytest.fixture
def reply(server, monkeypatch):
    """Sets the next reply: for each position, its top tokens, the written one first."""
    monkeypatch.setenv("ICE_MODEL", "openai:some-model")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)

    def set_reply(*positions):
        tops = [
            [{"token": token, "logprob": math.log(p), "bytes": None} for token, p in top.items()]
            for top in positions
        ]
        choice = {
            "message": {"role": "assistant", "content": "".join(top[0]["token"] for top in tops)},
            "logprobs": {"content": [{**top[0], "top_logprobs": top} for top in tops]},
            "finish_reason": "stop",
        }
        server.respond = lambda request: (200, {"choices": [choice]})

    return set_reply


async def classify(*choices):
    probabilities, _ = await recipe.agent().classify(prompt="Answer:", choices=choices)
    return probabilities


async def test_spellings_of_a_choice_add_up(reply):
    reply({"Yes": 0.4, " Yes": 0.2, "yes": 0.1, "No": 0.3})
    probabilities = await classify(" Yes", " No")
    assert probabilities == pytest.approx({" Yes": 0.7, " No": 0.3})
    assert (probabilities.method, probabilities.coverage) == ("top_logprobs", pytest.approx(1))


async def test_choices_that_start_alike_are_told_apart(reply):
    reply({"very": 1}, {" bad": 0.9, " good": 0.1})
    assert await classify("very good", "very bad") == pytest.approx(
        {"very good": 0.1, "very bad": 0.9}
    )


@pytest.mark.parametrize(("tokens", "best"), [(["1", "0"], "10"), (["1"], "1"), (["1", "."], "1")])
async def test_one_and_ten(reply, tokens, best):
    reply(*({token: 1} for token in tokens))
    assert (await classify(*map(str, range(1, 11))))[best] == 1


async def test_later_positions_count_only_for_their_own_branch(reply):
    reply({"red": 1}, {" car": 0.6, " van": 0.4})
    probabilities = await classify("red car", "blue van")
    assert (probabilities["red car"], probabilities.unseen) == (1, ("blue van",))


@pytest.mark.parametrize("top", [{"car": 0.9, "bus": 0.1}, {".": 0.6, ",": 0.4}])
async def test_with_no_choice_in_sight_there_is_no_number(reply, top):
    reply(top)
    with pytest.raises(ModelError, match="no probability"):
        await classify("carpet", "truck")


@pytest.mark.parametrize(
    "said",
    [
        ' Paris" and more',
        'Paris"\n\nQuestion: And Spain?\nAnswer: "Madrid"',
        "Paris",
        '"Paris"',
        "“Paris”",
        'Answer: "Paris"',
        "Answer: Paris",
        '**Answer:** "Paris"',
        "**Answer**: Paris",
        'The capital is "Paris".',
    ],
)
async def test_a_quoted_answer_is_found_however_it_is_dressed(reply, said):
    reply({said: 1})
    assert await recipe.agent().complete(prompt='France?\nAnswer: "', stop='"') == "Paris"


@pytest.mark.parametrize(
    ("said", "stop", "kept"),
    [
        ("```python\n2 ** 8\n```", "\n", "2 ** 8"),
        ("```python\n2 ** 8\n```", None, "```python\n2 ** 8\n```"),
        ('len("owl")', "\n", 'len("owl")'),
        ("Python is a language", None, "Python is a language"),
    ],
)
async def test_a_fence_goes_only_where_stop_text_would_leave_nothing_else(reply, said, stop, kept):
    reply({said: 1})
    assert await recipe.agent().complete(prompt="Sum it.\nPython:", stop=stop) == kept


async def test_a_server_without_the_routes_for_exact_scoring_is_still_used(
    reply, server, monkeypatch, caplog
):
    reply({"Yes": 0.7, "No": 0.3})
    chat = server.respond
    server.respond = lambda r: chat(r) if "chat" in r.path else (404, {"detail": "Not Found"})
    monkeypatch.setenv("ICE_MODEL", "vllm:some-model")
    monkeypatch.setenv("VLLM_BASE_URL", server.url)
    assert (await classify("Yes", "No")).method == "top_logprobs"
    assert await recipe.agent().complete(prompt="Well?") == "Yes"
    assert "cannot be scored exactly" in caplog.text and "no model" not in caplog.text


@pytest.mark.parametrize(
    ("said", "fatal"), [("Country not supported", True), ("Your input was flagged", False)]
)
async def test_a_403_dooms_the_batch_unless_it_is_about_this_prompt(reply, server, said, fatal):
    server.respond = lambda request: (403, {"error": {"message": said}})
    with pytest.raises(ModelError, match=said) as raised:
        await classify("a", "b")
    assert raised.value.fatal == fatal


@pytest.mark.parametrize(("status", "cure"), [(401, "OPENAI_API_KEY"), (404, "ICE_MODEL")])
async def test_a_refusal_dooms_the_batch_and_names_the_setting(reply, server, status, cure):
    server.respond = lambda request: (status, {"error": {"message": "no"}})
    with pytest.raises(ModelError, match=cure) as raised:
        await classify("a", "b")
    assert raised.value.fatal


async def test_ollamas_listening_address_means_this_machine(reply, server, monkeypatch, store):
    reply({"Yes": 1})
    monkeypatch.setenv("ICE_MODEL", "ollama:some-model")
    monkeypatch.setenv("OLLAMA_HOST", f"0.0.0.0:{server.server_port}")

    async def ask():
        return await recipe.agent().complete(prompt="Well?")

    run = await recipe.run(ask)
    assert (run.result, store.run(run.id).cost) == ("Yes", 0)
    assert server.requests[-1].path == "/v1/chat/completions"
