"""Put a question to the person at the terminal, or to whatever is piped in."""

import asyncio
import signal
import sys
from collections.abc import Callable
from typing import TypeVar

from ice.errors import IceError
from ice.trace import loop_local
from ice.utils import in_daemon_thread, printable

T = TypeVar("T")


class NoAnswerError(IceError):
    """The input ended while a question was waiting for a person."""


class _InterruptError(Exception):
    """Ctrl-C, which a line editor receives as a key."""


async def ask(question: str, label: str, read: Callable[[str], T], default: str = "") -> T:
    """Ask until `read` takes the answer; it refuses one with a `ValueError`.

    Questions take turns, in the order in which they were asked.
    """
    async with loop_local(ask, asyncio.Lock):
        _show(f"\n{question}\n")
        while True:
            try:
                text = await _line(label, default)
                while text.endswith("\\"):
                    text = f"{text[:-1]}\n{await _line('...', '')}"
            except (EOFError, OSError):
                raise NoAnswerError(
                    "The input ended while a question was waiting for a person. Give a line for"
                    " each question, or use --mode machine.",
                    fatal=True,
                ) from None
            try:
                return read(text.strip())
            except ValueError as error:
                _show(f"{error}\n")


async def _line(label: str, default: str) -> str:
    if sys.stdin is None:
        raise EOFError
    if sys.stdin.isatty() and sys.stderr.isatty():
        return await _edit(label, default)
    _show(f"{label} [{default}]: " if default else f"{label}: ")
    # A read cannot be cancelled, so one that is left over serves the next question.
    reads: list[asyncio.Future[str | None]] = loop_local(_line, list)
    if not reads:
        reads.append(asyncio.ensure_future(in_daemon_thread(_read)))
    text = await asyncio.shield(reads[0])
    reads.clear()
    if not sys.stdin.isatty():
        _show(f"{text or ''}\n")
    if text is None:
        raise EOFError
    return text.strip().removeprefix("\ufeff") or default


def _read() -> str | None:
    try:
        return input()
    except (EOFError, OSError, ValueError):
        return None


async def _edit(label: str, default: str) -> str:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.output import create_output

    session: PromptSession[str] = PromptSession(
        output=create_output(sys.stderr), interrupt_exception=_InterruptError
    )
    try:
        return await session.prompt_async(f"{label}: ", default=default, handle_sigint=False)
    except _InterruptError:
        signal.raise_signal(signal.SIGINT)  # The program's own handler decides what stops.
        await asyncio.sleep(0.1)
        raise asyncio.CancelledError from None


def _show(text: str) -> None:
    print(printable(text), end="", file=sys.stderr, flush=True)
