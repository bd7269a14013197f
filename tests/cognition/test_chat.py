import asyncio
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from ice.cognition import Soul
from ice.recipes import chat
from ice.testing import scripted


@pytest.fixture
def asked():
    return asyncio.Queue()


@pytest.fixture
def converse(asked):
    """A question about Spain is never answered."""

    async def ask(question):
        asked.put_nowait(question)
        if "Spain" in question:
            await asyncio.Event().wait()
        return "Paris"

    return chat.answering(ask)


async def test_a_follow_up_is_made_whole_and_small_talk_is_not_dispatched(converse, asked):
    replies = {"small_talk": "Any time.", "rewrite": "How big is Paris?"}
    with scripted(wants_answer=lambda message: message != "cheers", **replies) as script:
        async with Soul("Assistant", converse) as soul:
            assert await soul.tell("Capital of France?") == ["Paris"]
            assert await soul.tell("cheers") == ["Any time."]
            assert await soul.tell("how big is it?") == ["Paris"]
    assert script.asked("small_talk")[0]["messages"][-1] == {"role": "user", "content": "cheers"}
    assert [asked.get_nowait() for _ in range(2)] == ["Capital of France?", "How big is Paris?"]
    [rewritten] = script.asked("rewrite")
    assert rewritten["conversation"][:2] == ["user: Capital of France?", "assistant: Paris"]


async def test_it_gives_way_to_a_new_message(converse, asked):
    with scripted(wants_answer=True, rewrite="Capital of France?") as script:
        async with Soul("Assistant", converse) as soul:
            first = await soul.perceive("Capital of Spain?")
            await asked.get()
            assert await soul.tell("sorry, France") == ["Paris"]
    assert (first.status, first.said) == ("done", [])
    assert [entry.role for entry in soul.step] == ["system", "user", "user", "assistant"]
    assert script.asked("rewrite")[0]["conversation"] == ["user: Capital of Spain?"]


async def test_a_long_message_reaches_the_model_whole(converse):
    letter = "word " * 3000 + "Yours, Quillon."
    with scripted(wants_answer=False, small_talk="Fine.", summarize="A letter.") as script:
        async with Soul("Assistant", converse) as soul:
            assert await soul.tell(letter) == ["Fine."]
    assert script.asked("small_talk")[0]["messages"][-1]["content"] == letter


def test_a_question_recipe_holds_a_chat_and_its_sources_are_named(ice):
    Path("qa.py").write_text(
        "from ice.recipes import Answer\nfrom ice.search import Hit\n"
        "async def qa(question):\n"
        "    return Answer(question.upper(), sources=[Hit('Shop', 'Nine.', 'shop.md:2')])"
    )
    for lines, said in [("When?\nyes\n", "WHEN?\n"), ("And then?\nyes\nShut?\n", "SHUT?\n")]:
        done = ice("chat", "shop", "--recipe", "qa.py:qa", "--mode", "human", input=lines)
        assert (done.returncode, done.stdout) == (0, said), done.stderr
        assert "Source: Shop (shop.md:2)" in done.stderr
    for command in (["run", "qa.py:qa", "--question", "When?"], ["replay"]):
        assert ice(*command).stderr.count("Source: Shop (shop.md:2)") == 1
    assert ice("show").stdout.endswith("Source: Shop (shop.md:2)\n")
    assert [hit["source"] for hit in ice.json("replay")["sources"]] == ["shop.md:2"]


ECHO = """
async def converse(step, manager):
    manager.speak(ascii(manager.perception.content))
    return step
"""


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_of_messages_is_read_however_it_was_saved(ice, encoding):
    Path("echo.py").write_text(ECHO)
    Path("messages").write_bytes("Where is the café?\r\n\r\nThanks".encode(encoding))
    with Path("messages").open() as messages:
        done = ice("chat", "--recipe", "echo.py:converse", stdin=messages)
    assert done.stdout == "'Where is the caf\\xe9?'\n'Thanks'\n"


def test_a_pipe_that_is_not_utf8_is_refused_and_leaves_no_chat(ice):
    done = ice("chat", "odd", input="café\n", encoding="latin-1")
    assert (done.returncode, done.stdout) == (1, "")
    assert "Error: The input is not UTF-8" in done.stderr
    assert "odd" not in ice("chat", "--list").stdout


def test_messages_and_a_persons_answers_share_a_pipe(ice):
    done = ice("chat", "--mode", "human", input="Hi\nno\nHello!\nTa\nno\nAny time.\n")
    assert (done.returncode, done.stdout) == (0, "Hello!\nAny time.\n")


def test_ctrl_c_ends_a_chat_that_waits_on_a_pipe(ice):
    Path("echo.py").write_text(ECHO)
    child = ice.start("-m", "ice", "chat", "--recipe", "echo.py", stdin=subprocess.PIPE)
    print("Hi", file=child.stdin, flush=True)
    assert child.stdout.readline() == "'Hi'\n"
    child.send_signal(signal.SIGINT)
    assert child.wait(60) == 130


def test_a_chat_resumes_is_listed_and_is_forgotten(ice):
    shutil.copy(chat.__file__, "mine.py")
    first = ice("chat", "trip", input="Where to?\r\n\n")
    assert (first.returncode, "New chat" in first.stderr) == (0, True)
    assert first.stdout.strip()
    again = ice("chat", "trip", "--recipe", "mine.py", "--search", "none", input="And then?")
    assert (again.returncode, 'User said: "Where to?"' in again.stderr) == (0, True)
    assert "To come back: ice chat trip --recipe mine.py --search none\n" in again.stderr
    assert "trip" in ice("chat", "--list").stdout
    assert ice("chat", "trip", "--forget").returncode == 0
    assert "There is no chat 'trip'" in ice("chat", "trip", "--forget").stderr


def test_a_failed_turn_is_a_message_and_an_exit_code(ice):
    done = ice("chat", "--model", "local:./missing.gguf", input="Hello\nAgain\n")
    assert done.returncode == 1
    assert done.stderr.count("There is no model at") == 1
    assert "Traceback" not in done.stderr


@pytest.mark.model
def test_the_real_model_follows_up_is_killed_and_resumes(ice, small_model):
    Path("atlas.py").write_text(
        "async def atlas(question):\n    return 'Paris' if 'France' in question else 'Madrid'"
    )
    child = ice.start("-m", "ice", "chat", "trip", "--recipe", "atlas.py", stdin=subprocess.PIPE)
    for message, answer in [
        ("capital of Spain?", "Madrid"),
        ("and in France?", "Paris"),
    ]:
        print(message, file=child.stdin, flush=True)
        assert answer in child.stdout.readline()
    child.kill()
    assert "Read as: What is the capital of France?" in child.communicate()[1]
    assert "Madrid" in ice("chat", "trip", input="").stderr
