"""Set a session up from the command line, and feed it from wherever its input comes."""

import contextlib
import io
import os
import re
import shlex
import sys
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Annotated, Any, TextIO, cast

from typer import Argument, Option

from ice._async import in_daemon_thread
from ice._loading import load_file, read_text
from ice.cli._repl._session import Repl
from ice.cli._repl._steps import Detail
from ice.errors import UsageError
from ice.tools import Index, Tool, mcp_tools

_LONG_BLOCK = 50
_CONTINUES_BLOCK = re.compile(r"\s|$|#|(else|elif|except|finally)\b")


async def start(
    *,
    script: Annotated[
        Path | None,
        Argument(metavar="[SCRIPT]", help="A .py file to run, or any other to read as if typed."),
    ] = None,
    evaluate: Annotated[
        list[str] | None, Option("--eval", "-e", metavar="CODE", help="Run this Python.")
    ] = None,
    printed: Annotated[
        list[str] | None,
        Option("--print", "-p", metavar="CODE", help="Run this Python, and print its value."),
    ] = None,
    interactive: Annotated[
        bool, Option("--interactive", "-i", help="Stay at the prompt after SCRIPT, -e or -p.")
    ] = False,
    toolkit: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Grant the tools of a Python file.")
    ] = None,
    mcp: Annotated[
        list[str] | None,
        Option(metavar="SERVER", help="Grant the tools of an MCP server: a URL or a command."),
    ] = None,
    tool_limit: Annotated[
        int, Option(min=1, help="Of those tools, offer only this many of the nearest.")
    ] = 10,
    print_tools: Annotated[
        bool, Option("--print-tools", help="Show the tools offered for each prompt.")
    ] = False,
    print_tool_args: Annotated[
        bool, Option("--print-tool-args", help="Show each call's arguments.")
    ] = False,
    print_tool_results: Annotated[
        bool, Option("--print-tool-results", help="Show each call's result.")
    ] = False,
) -> bool:
    """Run a session. Return False if it was not in a terminal, and some input failed."""
    text = read_text(script) if script else ""
    sys.path.append("")  # As at Python's own prompt, the folder's modules can be imported.
    async with contextlib.AsyncExitStack() as stack:
        granted = [found for path in toolkit or () for found in _toolkit(path)]
        for server in mcp or ():
            granted += await stack.enter_async_context(mcp_tools(*_words(server)))
        detail = Detail(print_tools, print_tool_args, print_tool_results)
        many = len(granted) > tool_limit
        repl = Repl(detail, [Index(granted, limit=tool_limit)] if many else granted)

        prompts = interactive or not (script or evaluate or printed)
        if prompts and not sys.stdin.isatty():
            stack.callback(setattr, sys, "stdin", sys.stdin)
            sys.stdin = cast(TextIO, _Pipe())

        if script:
            if script.suffix.lower() == ".py":
                sys.path.append(str(script.absolute().parent))
                repl.script = str(script)
                await repl.evaluate(text, "none", repl.script)
            else:
                await _feed(repl, _lines_of(text))
        for source in evaluate or ():
            await repl.evaluate(source, "none")
        for source in printed or ():
            await repl.evaluate(source, "value")

        if prompts:
            if sys.stdin.isatty():
                from ice.cli._repl._terminal import interact

                await interact(repl)
                return True
            await _feed(repl, _piped_lines())
        return not repl.failed


def _words(command: str) -> list[str]:
    words = shlex.shlex(command, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if os.name == "nt":  # There a backslash is part of a path.
        words.escape = ""
    try:
        return list(words) or [""]
    except ValueError as error:
        raise UsageError(f"--mcp cannot be read: {error}. Check its quotes.") from None


async def _feed(repl: Repl, lines: AsyncIterator[str]) -> None:
    """Group lines into inputs. As in a file, a block ends at a dedent, not at a blank line."""
    pending: list[str] = []
    async for line in lines:
        continues = _CONTINUES_BLOCK.match(line)
        if continues and len(pending) > _LONG_BLOCK:  # Too long to parse anew at every line.
            pending.append(line)
            continue
        held = "\n".join(pending)
        if pending and not continues and repl.reading(held + "\n") != "unfinished":
            await repl.handle(held)
            pending = []
        if repl.exited:
            return
        if pending or line.strip():
            pending.append(line)
        text = "\n".join(pending)
        if line.strip() and repl.reading(text) != "unfinished":
            await repl.handle(text)
            pending = []
        if repl.exited:
            return
    await repl.handle("\n".join(pending))


async def _lines_of(text: str) -> AsyncIterator[str]:
    for line in text.splitlines():
        yield line


class _Pipe(io.TextIOBase):
    """Standard input with no buffer, so that `input()` and an approval take only their own line.

    Nor is there a buffer's lock, which, held by a thread, would abort Python on its way out.
    """

    def __init__(self) -> None:
        self._raw = io.FileIO(sys.stdin.fileno(), closefd=False)

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        return self._raw.readline().decode("utf-8-sig", "replace").replace("\r\n", "\n")

    def read(self, size: int | None = -1, /) -> str:
        return "".join(iter(self.readline, ""))


async def _piped_lines() -> AsyncIterator[str]:
    while line := await in_daemon_thread(sys.stdin.readline):
        yield line.removesuffix("\n")


def _toolkit(path: Path) -> list[Tool[..., Any]]:
    """Run a file, and return the tools that it names."""
    module = load_file(path, "toolkit")
    sys.path.append(str(path.absolute().parent))  # Its tools may import as they run.
    found = [value for value in vars(module).values() if isinstance(value, Tool)]
    if not found:
        raise UsageError(f"{path} has no tools. Put @tool above each function to offer.")
    return found
