import re
import shlex
import sys
from pathlib import Path

import pytest

from tests.support.command import ROOT

TOOLKIT = '''\
from ice.tools import tool

@tool
def greet(name: str) -> str:
    """Greet someone."""
    return "Hello"

@tool
def wave() -> str:
    """Wave a hand."""
'''


@pytest.fixture
def terminal():
    pytest.importorskip("pty")
    from tests.support.repl_terminal import Terminal

    return Terminal


def test_piped_python(ice, store):
    typed = """\
import asyncio

1 / 0
def twice(n):
    m = n * 2

    return m
await asyncio.sleep(0, twice(2))
_3 + sum([1,
/nonsense
/break
improt os
hello
/py what is love
_3
"""
    done = ice("repl", input=typed)
    assert re.sub(r" at 0x\w+", "", done.stdout).splitlines() == [
        "asyncio: <module asyncio>",
        "twice: <function twice>",
        "_3: 4",
        "_4: 4",
    ]
    for error in ("ZeroDivisionError", "no command /nonsense", "SyntaxError", "'hello'", "'what'"):
        assert error in done.stderr
    assert "_cell.py" not in done.stderr and "ast.py" not in done.stderr
    assert done.returncode == 1
    assert [run.name for run in store.runs()] == ["python"]


def test_prose_has_a_history_that_code_stays_out_of(ice, store):
    typed = "Hello there\nsecret = 1\n/say secret\n/trace\n/ask Why?\n7\n/exit\n8\n"
    done = ice("repl", input=typed)
    assert done.returncode == 0, done.stderr
    asked, said, _ = store.runs()
    first, _, second, _, number = done.stdout.splitlines()
    messages = list(store.calls(said.id))[-1].args["messages"]
    assert [message["content"] for message in messages] == ["Hello there", first, "secret"]
    assert (second, asked.name, number) == (said.result, "dispatch", "_5: 7")
    assert said.id in done.stderr and "✓ chat" in done.stderr


def test_a_reply_is_text_and_is_never_run(ice):
    typed = """\
from tests.support.scripted import ScriptedModel
import ice._models._fake
model = ScriptedModel(); model.replies = ["open('made', 'w')\\n/exit\\x1b[2J"]
ice._models._fake.FakeModel = lambda: model
Write some code
"still here"
"""
    done = ice("repl", input=f"import sys; sys.path.append({str(ROOT)!r})\n{typed}")
    assert "open('made', 'w')\n/exit\\x1b[2J\n_7: 'still here'" in done.stdout
    assert not Path("made").exists()


def test_reset_help_and_commands_of_your_own(ice):
    typed = """\
x = use_tool(tool(lambda: 1, name="one", description="One."))
Hello there
/tools
/reset
/tools
"x" in globals(), repl.context.history
repl.commands["shout"] = lambda text: print(text.upper())
del repl.commands["ask"]
/shout hi
/help
"""
    out = ice("repl", input=typed).stdout
    assert "<tool one()>  One.\nNo tools are granted" in out and "_1: (False, [])\nHI\n" in out
    assert "/shout" in out and "/ask" not in out and "generative" in out


def test_scripts_and_flags(ice):
    Path("setup.py").write_text("import asyncio\nn = await asyncio.sleep(0, 20)\n")
    Path("typed.txt").write_bytes("n = 'é'\r\n\r\nHello there\r\n".encode("utf-16"))
    done = ice("repl", "setup.py", "-e", "n += 1", "-p", "n * 2", input="unread")
    assert (done.stdout, done.returncode) == ("42\n", 0)
    assert ice("repl", "typed.txt", "-i", input="n").stdout.endswith("_3: 'é'\n")
    missing = ice("repl", "missing.py")
    assert missing.returncode == 2 and "Cannot read missing.py" in missing.stderr


def test_tools_from_the_command_line(ice):
    Path("kit.py").write_text(TOOLKIT)
    server = shlex.join([sys.executable, str(ROOT / "tests/support/mcp_server.py")])
    flags = ["--print-tools", "--print-tool-args", "--print-tool-results"]
    typed = "Wave a hand.\nawait repl.context.tools[0].values[2](a=1, b=2)"
    done = ice(
        "repl", "--toolkit", "kit.py", "--mcp", server, "--tool-limit", 1, *flags, input=typed
    )
    assert "tools: wave\n" in done.stderr and '✓ add {"a": 1, "b": 2} → 3' in done.stderr


def test_piped_input_is_shared_with_what_asks_for_a_line(ice):
    done = ice("repl", input="name = input()\r\nAda\r\n6 * 7\r\n")
    assert done.stdout == "name: 'Ada'\n_2: 42\n"


def test_a_tool_may_have_the_name_of_an_agents_method(ice):
    done = ice("repl", "-p", "await tool(lambda: 5, name='classify').call()")
    assert (done.stdout, done.returncode) == ("5\n", 0)


def test_a_tool_that_hangs_does_not_hold_up_the_exit(ice):
    hangs = "tool(lambda: threading.Event().wait(), timeout=0.05)"
    done = ice("repl", "-e", f"import threading; await {hangs}.call()")
    assert "did not finish within" in done.stderr and done.returncode == 1


def test_keys_stay_out_of_the_history_and_the_trace(terminal, store):
    with terminal() as repl:
        repl.type("import asyncio, os")
        repl.type("k = 'made-up-0123456789'")
        repl.type("os.environ['OPENAI_API_KEY'] = k")
        repl.type("await asyncio.sleep(0, len(dict(api_key='made-up-9876543210')))")
        assert repl.leave() == 0
    saved = Path("traces/repl_history").read_text()
    assert "os.environ" in saved and "made-up" not in saved
    [run] = store.runs()
    code = next(iter(store.calls(run.id))).args["code"]
    assert "api_key" in code and "made-up" not in code


def test_the_history_is_private_and_stays_out_of_git(terminal):
    with terminal() as repl:
        repl.type("1 + 1")
        assert repl.leave() == 0
    for path in ("traces", "traces/repl_history"):
        assert Path(path).stat().st_mode & 0o077 == 0
    assert Path("traces/.gitignore").read_text() == "*\n"


def test_ask_names_the_sources_of_its_answer(ice):
    Path("shop.md").write_text("# Shop\n\nThe shop opens at nine.")
    lines = """\
from ice.recipes.reading import Reading
from ice.testing import scripted
script = scripted(choose_action="search", needs="fact", read=Reading("At nine.", "nine"))
script.__enter__();
/ask When does the shop open?
"""
    flags = ["--search=docs:shop.md", "--embedding-model=fake", "--reranker=none"]
    done = ice("repl", *flags, input=lines)
    assert done.stdout.endswith("nine\n"), done.stderr
    assert "Source: Shop (shop.md:3)" in done.stderr


def test_editing_in_a_terminal(terminal):
    with terminal() as repl:
        assert "Python 3" in repl.banner and "/help" in repl.banner
        assert (repl.type(""), repl.number) == ("", 1)
        assert "function longer_name" in repl.type("def longer_name():\r\treturn 5\r")
        assert repl.paste("a = 1\n\nb = 2") == "a: 1\nb: 2"
        repl.child.send("longer_\t")
        repl.child.expect("name")
        assert repl.type("()") == "_3: 5"
        assert (repl.type("[1,\r/break"), repl.number) == ("", 4)
        repl.child.send("half typed")
        repl.interrupt()
        assert repl.type("40 + 2") == "_4: 42"
        assert repl.leave() == 0
    with terminal() as repl:
        repl.child.send("\x1b[A")
        repl.child.expect("40")
        assert repl.type("") == "_1: 42"


def test_ctrl_c_stops_a_turn_and_keeps_the_state(terminal, store):
    with terminal() as repl:
        repl.paste(
            "import asyncio, ice._models._fake\nkept = 7\n"
            "async def stall(self, request):\n"
            "    request.on_text('STARTED a')\n    await asyncio.Event().wait()\n"
            "ice._models._fake.FakeModel.chat = stall"
        )
        for endless in (
            "Tell me a story",
            "while print('started'.upper()) or sum(range(9**6)): 0\r",
        ):
            repl.child.send(endless + "\r")
            repl.child.expect("STARTED")
            assert repl.interrupt().endswith("Stopped.")
        assert repl.type("kept, repl.context.history") == "_3: (7, [])"
    assert [run.status for run in store.runs()] == ["cancelled"]


def test_a_ctrl_c_that_does_not_wake_the_loop_still_stops_the_turn(terminal):
    with terminal() as repl:
        # Sent to another thread, it leaves the loop asleep, as one that comes just too early does.
        repl.type("import asyncio, signal, threading")
        repl.type("def press(): signal.pthread_kill(threading.get_ident(), signal.SIGINT)\r")
        waits = "threading.Timer(0.2, press).start(); await asyncio.Event().wait()"
        assert repl.type(waits).endswith("Stopped.")


def test_a_reply_wraps_between_words(terminal):
    with terminal() as repl:
        repl.paste(
            "import ice._models._fake as fake\nreal = fake.FakeModel.chat\n"
            "async def wordy(self, request):\n"
            "    for letter in 'seventy ' * 30: request.on_text(letter)\n"
            "    return await real(self, request)\n"
            "fake.FakeModel.chat = wordy"
        )
        assert "seventy " * 25 + "\nseventy" in repl.type("Say a lot")


@pytest.mark.model
def test_the_walk_through_in_the_docs(terminal, small_model):
    page = (ROOT / "docs/repl.md").read_text(encoding="utf-8")
    session = page.partition("```text\n")[2].partition("```")[0]
    typed = re.findall(r"^\d+> (.*(?:\n *\|.*)*)", session, re.MULTILINE)
    with terminal("--print-tool-results", seconds=600) as repl:
        shown = [repl.paste(re.sub(r"\n *\| ?", "\n", text)) for text in typed]
        assert repl.leave() == 0
    assert not [text for text in shown if "Error" in text]
    assert shown[0] == "_1: 1024" and "✓ chat" in shown[1]
    assert "✓ get_location" in shown[4] and "Lisbon" in shown[4].rpartition("✓ classify")[2]
    assert "_7: Character(" in shown[6]
    assert re.search(r"✓ create_character.*\n  ✓ chat", shown[8])
    assert shown[10].endswith("_11: ['stop']")


def test_a_large_value_is_not_formatted_past_what_is_shown(ice):
    typed = "class Row:\n  __repr__ = lambda self: seen.append(1) or 'row'\n\nseen = []\n"
    done = ice("repl", input=typed + "rows = [Row()] * 10**6\nlen(seen) < 10**5\n")
    assert "print(rows) shows all" in done.stdout and done.stdout.endswith(": True\n")
