import asyncio
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from ice.cognition import Soul
from ice.recipes import _chat


@pytest.fixture
def asked(scripted, monkeypatch):
    """The questions that reach `dispatch`. One about Spain is never answered."""

    async def dispatch(question):
        questions.put_nowait(question)
        if "Spain" in question:
            await asyncio.Event().wait()
        return "Paris"

    questions = asyncio.Queue()
    monkeypatch.setattr(_chat, "dispatch", dispatch)
    scripted.likes = lambda prompt: ["thanks" if "cheers" in prompt else "question"]
    return questions


async def test_a_follow_up_is_made_whole_and_small_talk_is_not_dispatched(scripted, asked):
    scripted.replies = ["It is Paris.", "Any time.", "How big is Paris?", "It is Rome."]
    async with Soul("Assistant", _chat.converse) as soul:
        assert await soul.tell("Capital of France?") == ["It is Paris."]
        assert await soul.tell("cheers") == ["Any time."]
        assert scripted.chats[-1].messages[-1] == {"role": "user", "content": "cheers"}
        assert await soul.tell("how big is it?") == ["It is Rome.", "Paris"]
    assert [asked.get_nowait() for _ in range(2)] == ["Capital of France?", "How big is Paris?"]
    assert any("Capital of France?" in p and "how big is it?" in p for p in scripted.prompts)


async def test_it_gives_way_to_a_new_message(scripted, asked):
    scripted.replies = ["Capital of France?", "It is Paris."]
    async with Soul("Assistant", _chat.converse) as soul:
        first = await soul.perceive("Capital of Spain?")
        await asked.get()
        assert await soul.tell("sorry, France") == ["It is Paris."]
    assert (first.status, first.said) == ("done", [])
    assert [entry.role for entry in soul.step] == ["system", "user", "user", "assistant"]
    assert any("Capital of Spain?" in p and "sorry, France" in p for p in scripted.prompts)


async def test_a_message_whose_turn_failed_is_recalled_but_cut(scripted, asked, monkeypatch):
    scripted.replies = ["Capital of France?", "It is Paris."]
    async with Soul("Assistant", _chat.converse) as soul:
        with monkeypatch.context() as patch, pytest.raises(TypeError):
            patch.setattr(_chat, "dispatch", None)
            await soul.tell("Capital of France?" + " Please." * 200)
        scripted.prompts.clear()
        assert await soul.tell("try again") == ["It is Paris."]
    assert any("Capital of France?" in p and "try again" in p for p in scripted.prompts)
    assert not any(" Please." * 100 in prompt for prompt in scripted.prompts)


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
    done = ice("chat", "--mode", "human", input="Hi\ngreeting\nHello!\nTa\nthanks\nAny time.\n")
    assert (done.returncode, done.stdout) == (0, "Hello!\nAny time.\n")


def test_ctrl_c_ends_a_chat_that_waits_on_a_pipe(ice):
    Path("echo.py").write_text(ECHO)
    child = ice.start("-m", "ice", "chat", "--recipe", "echo.py", stdin=subprocess.PIPE)
    print("Hi", file=child.stdin, flush=True)
    assert child.stdout.readline() == "'Hi'\n"
    child.send_signal(signal.SIGINT)
    assert child.wait(60) == 130


def test_a_chat_resumes_is_listed_and_is_forgotten(ice):
    shutil.copy(_chat.__file__, "mine.py")
    first = ice("chat", "trip", input="Where to?\r\n\n")
    assert (first.returncode, "New chat" in first.stderr) == (0, True)
    assert first.stdout.strip()
    again = ice("chat", "trip", "--recipe", "mine.py", input="And then?")
    assert (again.returncode, 'User said: "Where to?"' in again.stderr) == (0, True)
    assert "trip" in ice("chat", "--list").stdout
    assert ice("chat", "trip", "--forget").returncode == 0
    assert "There is no chat 'trip'" in ice("chat", "trip", "--forget").stderr


def test_a_failed_turn_is_a_message_and_an_exit_code(ice):
    done = ice("chat", "--model", "local:./missing.gguf", input="Hello\nAgain\n")
    assert done.returncode == 1
    assert done.stderr.count("missing.gguf") == 1
    assert "Traceback" not in done.stderr


@pytest.mark.model
def test_the_real_model_follows_up_is_killed_and_resumes(ice, small_model):
    child = ice.start("-m", "ice", "chat", "trip", stdin=subprocess.PIPE)
    for message, answer in [
        ("What is the capital of Spain?", "Madrid"),
        ("and in France?", "Paris"),
    ]:
        print(message, file=child.stdin, flush=True)
        assert answer in child.stdout.readline()
    child.kill()
    assert "Read as: What is the capital of France?" in child.communicate()[1]
    # Small talk, because a third question would have the new process read every long prompt again.
    resumed = ice("chat", "trip", input="thanks!\n")
    assert "Madrid" in resumed.stderr
    assert "welcome" in resumed.stdout.lower()
