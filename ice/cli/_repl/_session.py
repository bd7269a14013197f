"""The REPL's state, and what each input does to it."""

import asyncio
import contextlib
import inspect
import itertools
import sys
import textwrap
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pprint import pformat
from types import ModuleType
from typing import Any, Literal

from ice import tools
from ice._text import printable
from ice._values import scrub
from ice.cli._hints import announce
from ice.cli._output import print_result, say
from ice.cli._repl._cell import PREFIX, Cell, describe_error
from ice.cli._repl._reading import Reading, is_unfinished, read, read_command
from ice.cli._repl._steps import Detail, Steps
from ice.errors import UsageError
from ice.recipe import recipe
from ice.trace import Recording, trace

MAX_SHOWN = 10_000

Echo = Literal["all", "value", "none"]


class Repl:
    """One session. Typed code has it as `repl`.

    `commands` maps a name to a function of the rest of the line, whose docstring is its help.
    """

    def __init__(self, detail: Detail, standing: list[Any]) -> None:
        self.detail = detail
        self.commands: dict[str, Callable[[str], Any]] = {
            "ask": self._ask,
            "break": self._break,
            "exit": self._exit,
            "help": self._help,
            "py": self._py,
            "reset": self._reset,
            "say": self._say,
            "tools": self._tools,
            "trace": self._trace,
        }
        self.context = tools.Context()
        self.failed = self.exited = False
        self.script: str | None = None
        self._standing = standing
        """The tools that the command line granted."""
        self.number = 1
        self._cells = 0
        self._last_run: str | None = None
        # A real module, as dataclasses and pydantic look up a class's names through one.
        module = sys.modules["__repl__"] = ModuleType("__repl__")
        self.names = vars(module)
        self._preloaded = {name: getattr(tools, name) for name in tools.__all__} | {
            "dataclass": dataclass,
            "Literal": Literal,
            "recipe": recipe,
            "trace": trace,
            "repl": self,
        }
        self._clear()

    def __repr__(self) -> str:
        return "<this REPL>"

    def reading(self, text: str) -> Reading | Literal["command"]:
        """Say what `handle` would do with this input."""
        if command := read_command(text):
            return "unfinished" if command[0] == "py" and is_unfinished(command[1]) else "command"
        own = {n for n, value in self.names.items() if self._preloaded.get(n) is not value}
        return read(text, own | {"repl", "recipe"})

    async def handle(self, text: str) -> None:
        """Act on one input. An error is printed, and the session goes on."""
        if not text.strip():
            return
        if command := read_command(text):
            await self._guard(self._command(*command))
        elif self.reading(text) == "prose":
            await self._guard(self._say(text))
        else:
            await self._guard(self._py(text))

    async def evaluate(self, source: str, echo: Echo, filename: str | None = None) -> None:
        """Run Python that came from the command line."""
        await self._guard(self._execute(source, echo, filename))

    async def _guard(self, work: Awaitable[None]) -> None:
        try:
            with self.context:
                await work
        except SystemExit as exit:
            self.exited = True
            self.failed |= bool(exit.code)
        except KeyboardInterrupt:  # Left alone, it would stop the event loop.
            raise asyncio.CancelledError from None
        except Exception as error:
            self.failed = True
            say(describe_error(error))

    async def _command(self, name: str, argument: str) -> None:
        if name not in self.commands:
            raise UsageError(f"There is no command /{name}. /help lists them.")
        if inspect.isawaitable(result := self.commands[name](argument)):
            await result

    async def _record(
        self, function: Callable[..., Awaitable[Any]], steps: Steps, **args: Any
    ) -> Any:
        recording = Recording(function, args, interceptor=steps)
        try:
            return await recording.execute()
        finally:
            steps.close()
            await recording.save()
            self._last_run = recording.run.id if recording.stored else None

    async def _execute(self, source: str, echo: Echo, filename: str | None = None) -> None:
        self._cells += 1
        cell = Cell(source, filename or f"{PREFIX}{self._cells}>")
        before = dict(self.names)

        async def python(code: str) -> Any:
            return await cell.run(self.names)

        # Only what is awaited can reach a model or a tool, so other code is not worth a run.
        if cell.awaits:
            value = await self._record(trace(python), Steps(self.detail), code=scrub(source))
        else:
            value = await python(source)
        if echo == "value" and value is not None:
            print_result(value)
        if echo != "all":
            return
        for name, bound in list(self.names.items()):
            if not name.startswith("_") and (name not in before or before[name] is not bound):
                _show(name, bound)
        number, self.number = self.number, self.number + 1
        if value is not None:
            self.names["_"] = self.names[f"_{number}"] = value
            _show(f"_{number}", value)
            if inspect.iscoroutine(value):
                say(f"That has not run yet. Run it with: await _{number}")

    def _clear(self) -> None:
        self.number = 1
        self.names.clear()
        self.names.update(self._preloaded, __name__="__repl__")
        self.context.history.clear()
        self.context.tools[:] = self._standing

    async def _py(self, code: str) -> None:
        """CODE  Run as Python, whatever it looks like."""
        await self._execute(textwrap.dedent(code) if code[:1].isspace() else code, "all")

    async def _say(self, text: str) -> None:
        """TEXT  Send to the model, whatever it looks like."""
        steps = Steps(self.detail)

        async def reply(prompt: str) -> Any:
            # The turn is the call, so the tree starts with what the model does.
            return await inspect.unwrap(tools.generate)(prompt, on_text=steps.write)

        self.number += 1
        answer = await self._record(trace(reply), steps, prompt=text.strip())
        if not steps.streamed:
            print_result(answer)

    async def _ask(self, question: str) -> None:
        """QUESTION  Answer by search, computation or reasoning, as `ice ask` does."""
        from ice.recipes import dispatch

        self.number += 1
        answer = await self._record(dispatch, Steps(self.detail), question=question)
        self.context.history += [
            {"role": "user", "content": question},
            {"role": "assistant", "content": str(answer)},
        ]
        print_result(answer)

    def _trace(self, argument: str) -> None:
        """Link to the trace of the last turn that asked or awaited anything."""
        if self._last_run is None:
            raise UsageError("No turn has been stored. Ask something first, without --no-trace.")
        announce(self._last_run)

    def _tools(self, argument: str) -> None:
        """List the tools that the model may call."""
        for source in self.context.tools:
            summary = getattr(source, "description", "").partition("\n")[0]
            print(printable(f"{source!r}  {summary}".rstrip()))
        if not self.context.tools:
            print("No tools are granted. Grant one with use_tool(function).")

    def _help(self, argument: str) -> None:
        """Show this."""
        print("Python is run, with top-level await. Anything else goes to the model.\n")
        for name, command in sorted(self.commands.items()):
            usage, _, summary = (inspect.getdoc(command) or "").partition("\n")[0].rpartition("  ")
            print(f"  {f'/{name} {usage}':<15} {summary}".rstrip())
        print("\n" + textwrap.fill(f"Ready to use: {', '.join(sorted(self._preloaded))}.", 80))
        print("Tab completes. Ctrl-C clears the input or stops a turn. Ctrl-D leaves.")

    def _break(self, argument: str) -> None:
        """Drop unfinished input."""

    def _reset(self, argument: str) -> None:
        """Forget names, the conversation and the tools granted here."""
        self._clear()

    def _exit(self, argument: str) -> None:
        """Leave."""
        self.exited = True


def _show(name: str, value: object) -> None:
    text = f"<{type(value).__name__}, whose repr fails>"
    with contextlib.suppress(Exception):
        text = pformat(_start_of(value), width=max(40, 88 - len(name)), sort_dicts=False)
    if isinstance(value, str):
        text = repr(value[: MAX_SHOWN + 1])
    elif inspect.ismodule(value):
        text = f"<module {value.__name__}>"
    elif isinstance(value, tools.Tool) and not name.startswith("_"):
        facts = {key: getattr(value, key) for key in ("description", "parameters", "returns")}
        text += "".join(
            f"\n{key}: {pformat(fact, width=84 - len(key), sort_dicts=False)}".replace(
                "\n ", "\n" + " " * (len(key) + 3)
            )
            for key, fact in facts.items()
            if fact
        )
        print(printable(f"{name}: " + text.replace("\n", "\n  ")))
        return
    if len(text) > MAX_SHOWN:
        text = f"{text[:MAX_SHOWN]}… (print({name}) shows all)"
    print(printable(f"{name}: " + text.replace("\n", "\n" + " " * (len(name) + 2))))


def _start_of(value: object) -> object:
    """Drop the items past those that could be shown, since formatting them would be slow."""
    room, inside = MAX_SHOWN, set()

    def cut(value: Any) -> Any:
        nonlocal room
        room -= 1
        kind = type(value)
        if kind in (str, bytes):
            room -= len(value)
            return value[: MAX_SHOWN + 1]
        if kind not in (list, tuple, set, frozenset, dict) or id(value) in inside:
            return value
        inside.add(id(value))
        items = itertools.takewhile(lambda _: room > 0, value)
        start = {key: cut(value[key]) for key in items} if kind is dict else kind(map(cut, items))
        inside.remove(id(value))
        return start

    start = cut(value)
    return value if room > 0 else start
