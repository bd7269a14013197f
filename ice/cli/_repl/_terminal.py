"""The prompt in a terminal: editing, history, completion and Ctrl-C."""

import asyncio
import platform
import re
import rlcompleter
import signal
import traceback
from collections.abc import Iterable
from types import FrameType

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from ice import __version__, settings
from ice.cli._output import say
from ice.cli._repl._cell import PREFIX
from ice.cli._repl._history import SavedHistory, open_history
from ice.cli._repl._session import Repl

_INDENT = "    "


async def interact(repl: Repl) -> None:
    """Read and handle input until the user leaves."""
    say(
        f"ICE Recipes {__version__}, Python {platform.python_version()}, {settings.current().model}"
    )
    say("Type Python or a question. /help says more.")
    history = open_history()
    session: PromptSession[str] = PromptSession(
        multiline=True,
        prompt_continuation=lambda width, line, wraps: ("  " if wraps else "| ").rjust(width),
        history=history,
        completer=_Names(repl),
        complete_while_typing=False,
        key_bindings=_keys(repl),
    )
    turn: asyncio.Task[None] | None = None

    def interrupt(number: int, frame: FrameType | None) -> None:
        if turn is None or turn.done():
            return
        files = (each.f_code.co_filename for each, _ in traceback.walk_stack(frame))
        in_typed_code = any(file.startswith(PREFIX) or file == repl.script for file in files)
        # Code that never awaits can only be stopped from inside.
        if in_typed_code and asyncio.current_task() is turn:
            raise KeyboardInterrupt
        turn.get_loop().call_soon_threadsafe(turn.cancel)
        if in_typed_code:
            raise asyncio.CancelledError

    previous = signal.signal(signal.SIGINT, interrupt)
    try:
        while not repl.exited:
            try:
                text = await session.prompt_async(
                    f"{repl.number}> ", handle_sigint=False, set_exception_handler=False
                )
            except KeyboardInterrupt:
                continue
            except EOFError:
                break
            turn = asyncio.create_task(repl.handle(text))
            # A signal that comes just as the loop goes to sleep does not wake it.
            while not turn.done():
                await asyncio.wait([turn], timeout=0.1)
            if turn.cancelled():
                say("Stopped.")
            if isinstance(history, SavedHistory):
                history.mask_new_keys()
    finally:
        signal.signal(signal.SIGINT, previous)


def _keys(repl: Repl) -> KeyBindings:
    keys = KeyBindings()

    @keys.add("enter")
    def _(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if buffer.complete_state and buffer.complete_state.current_completion:
            buffer.complete_state = None
        elif repl.reading(buffer.text) != "unfinished":
            buffer.validate_and_handle()
        else:
            # No indent is added: a paste that the terminal does not mark brings its own.
            buffer.complete_state = None
            if "\n" not in buffer.document.text_after_cursor:
                buffer.cursor_position = len(buffer.text)
            buffer.insert_text("\n")

    @keys.add("escape", "enter")
    def _(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    @keys.add("tab")
    def _(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if not buffer.document.current_line_before_cursor.strip():
            buffer.insert_text(_INDENT)
        elif buffer.complete_state:
            buffer.complete_next()
        else:
            buffer.start_completion(insert_common_part=True)

    return keys


class _Names(Completer):
    def __init__(self, repl: Repl) -> None:
        self._repl = repl

    def get_completions(
        self, document: Document, complete_event: CompleteEvent
    ) -> Iterable[Completion]:
        line = document.current_line_before_cursor
        if re.fullmatch(r"/\w*", line):
            word, found = line, [f"/{name}" for name in self._repl.commands]
        else:
            word = document.get_word_before_cursor(pattern=re.compile(r"^[\w.]*"))
            python = rlcompleter.Completer(self._repl.names)
            found = python.attr_matches(word) if "." in word else python.global_matches(word)
        names = {name.rstrip("(): ") for name in found if word and name.startswith(word)}
        return [Completion(name, -len(word)) for name in sorted(names)]
