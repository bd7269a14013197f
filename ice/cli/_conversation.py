"""A soul at the terminal, or at the end of a pipe."""

import io
import os
import stat
import sys
from collections.abc import Awaitable, Callable
from typing import Any

from ice import settings
from ice._async import in_daemon_thread
from ice._text import decode_text, printable, shorten
from ice.cli._hints import announce
from ice.cli._output import say
from ice.cognition import Soul, Turn
from ice.errors import IceError, UsageError

NAME = "Assistant"
CORE = "You are a helpful assistant."
RECAP_ENTRIES = 6
_NOT_TEXT = "The input is not UTF-8 text. Save it as that, with a message on each line."


async def hold(id: str, process: Callable[..., Awaitable[Any]], again: str) -> None:
    """Converse until the input ends. `again` is the command that resumes the chat."""
    if sys.stdin is None:
        raise UsageError("Standard input is closed. Type the messages, or pipe them in.")
    screen = _Terminal() if sys.stdin.isatty() and sys.stdout.isatty() else _Pipe()
    soul = Soul(NAME, process, core=CORE, id=id, on_text=screen.on_text, on_speak=screen.on_speak)
    async with soul:
        talk = soul.step.only_regions("default")
        say(f"{'Resuming' if len(talk) else 'New'} chat. To come back: {again}")
        for entry in talk[-RECAP_ENTRIES:]:
            say(f"  {shorten(entry.content, 200)}")
        last = await screen.converse(soul)
    if last and last.run and settings.current().trace:
        announce(last.run)
    if screen.failed:
        raise SystemExit(1)


class _Pipe:
    """A line is a message. Each is answered before the next is read."""

    failed = False

    def __init__(self) -> None:
        # All reading goes through `sys.stdin`, because a person's answers come by the same way.
        if stat.S_ISREG(os.fstat(sys.stdin.fileno()).st_mode):
            if (text := decode_text(sys.stdin.buffer.read())) is None:
                raise IceError(_NOT_TEXT)
            sys.stdin = io.StringIO(text, newline=None)
        elif isinstance(sys.stdin, io.TextIOWrapper):
            sys.stdin.reconfigure(encoding="utf-8-sig", errors="strict")

    def on_text(self, chunk: str) -> None:
        print(printable(chunk), end="", flush=True)

    def on_speak(self, text: str) -> None:
        print(flush=True)

    async def converse(self, soul: Soul) -> Turn | None:
        turn = None
        await soul.idle()
        while line := await self._read():
            if message := line.strip():
                turn = await soul.perceive(message)
                await turn
                self.failed = self.failed or turn.status == "failed"
                if isinstance(turn.error, BrokenPipeError) or getattr(turn.error, "fatal", False):
                    break
        return turn

    async def _read(self) -> str:
        try:
            return await in_daemon_thread(sys.stdin.readline)
        except UnicodeDecodeError:
            raise IceError(_NOT_TEXT) from None


class _Terminal:
    """The reply grows above the prompt, so a new message can be typed at any time."""

    failed = False

    def __init__(self) -> None:
        from prompt_toolkit import PromptSession

        self._partial = ""
        self._session: PromptSession[str] = PromptSession(refresh_interval=0.2)

    def on_text(self, chunk: str) -> None:
        self._partial += chunk
        self._session.app.invalidate()

    def on_speak(self, text: str) -> None:
        self._partial = ""
        print(f"{NAME}: {printable(text)}", flush=True)

    async def converse(self, soul: Soul) -> Turn | None:
        from prompt_toolkit.patch_stdout import patch_stdout

        # In the other modes the agent needs the keyboard while it replies.
        interruptible = settings.current().mode in ("machine", "fake")
        say("A new message interrupts the reply. " * interruptible + "Ctrl-D ends the chat.")
        turn = None
        while True:
            if not interruptible:
                await soul.idle()
            try:
                with patch_stdout():
                    message = await self._session.prompt_async(lambda: self._prompt(soul))
            except EOFError:
                return turn
            except KeyboardInterrupt:
                raise SystemExit(130) from None
            if message := message.strip():
                turn = await soul.perceive(message)

    def _prompt(self, soul: Soul) -> str:
        if soul.busy and not self._session.app.is_done:
            return f"{NAME}: {printable(self._partial)}…\n> "
        return "> "
