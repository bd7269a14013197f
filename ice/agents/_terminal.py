"""Put a question to the person at the terminal, or to whatever is piped in."""

import asyncio
import contextlib
import inspect
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import TypeVar

from ice._async import in_daemon_thread, loop_local, queued
from ice._text import printable
from ice.errors import IceError

T = TypeVar("T")

# After a no or the end of the input, the run usually ends. The next question waits to see.
_PAUSE_SECONDS = 0.25

_place: ContextVar[asyncio.Event | None] = ContextVar("ice.place", default=None)


class NoAnswerError(IceError):
    """The input ended while a question was waiting for a person."""


class _InterruptError(Exception):
    """Ctrl-C, which a line editor receives as a key."""


@contextlib.contextmanager
def in_line() -> Iterator[asyncio.Event]:
    """Keep a place for the questions asked inside. The event is set when it is their turn.

    Taken before a model is asked for a draft, it keeps piped answers with the right questions,
    whichever draft is ready first.
    """
    if held := _place.get():
        yield held
        return
    line: deque[asyncio.Event] = loop_local(in_line, deque)
    line.append(place := asyncio.Event())
    if len(line) == 1:
        place.set()
    token, loop = _place.set(place), asyncio.get_running_loop()

    def leave() -> None:
        line.remove(place)
        if line:
            line[0].set()

    try:
        yield place
    except BaseException:
        loop.call_later(_PAUSE_SECONDS if len(line) > 1 else 0, leave)
        raise
    else:
        leave()
    finally:
        _place.reset(token)


async def ask(question: str, label: str, read: Callable[[str], T], default: str = "") -> T:
    """Ask until `read` takes the answer; it refuses one with a `ValueError`.

    Questions take turns, in the order in which they were asked.
    """
    with in_line() as place:
        with queued():
            await place.wait()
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
        _show(f"{(text or '').rstrip()}\n")
    if text is None:
        raise EOFError
    return text.strip().removeprefix("\ufeff") or default


def _read() -> str | None:
    try:
        # A notebook has an `input` of its own. Python's aborts the process if it exits mid-read.
        return (sys.stdin.readline() or None) if inspect.isbuiltin(input) else input()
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
