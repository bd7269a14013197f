"""Show a turn as it happens: its calls as a tree, and its reply as it is written."""

import sys
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from rich.console import Console
from rich.live import Live
from rich.text import Text

from ice import settings
from ice.cli._output import duration, preview
from ice.cli._repl._reply import ReplyPrinter
from ice.store import Call
from ice.trace import Effect, Outcome

_MARKS = {"ok": ("✓", "green"), "error": ("✗", "red"), "cancelled": ("■", "yellow")}
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"


@dataclass(frozen=True)
class Detail:
    """What to show beside the name of each call."""

    tools: bool = False
    arguments: bool = False
    results: bool = False


class Steps:
    """An interceptor that only watches. The tree goes to standard error, the reply to output."""

    def __init__(self, detail: Detail) -> None:
        self._detail = detail
        self._console = Console(stderr=True, highlight=False)
        # Redrawing would wipe out a question to the person.
        self._animated = self._console.is_terminal and settings.current().mode == "machine"
        self._live: Live | None = None
        self._calls: dict[int, Call] = {}
        self._printed: set[int] = set()
        self._offers_printed: set[int] = set()
        self._reply: ReplyPrinter | None = None
        self.streamed = False

    def override(self, call: Call, function: Callable[..., Any]) -> None:
        self._add(call)

    async def serve(
        self, call: Call, effect: Effect, execute: Callable[[], Awaitable[Outcome]]
    ) -> Outcome:
        self._add(call)
        return await execute()

    def write(self, chunk: str) -> None:
        """Print the next piece of the reply, below the calls that led to it."""
        if self._reply is None:
            if not (chunk := chunk.lstrip()):
                return
            self._settle(finished_only=True)
            self._reply, self.streamed = ReplyPrinter(), True
        self._reply.write(chunk)

    def close(self) -> None:
        self._end_reply()
        self._settle(finished_only=False)

    def _add(self, call: Call) -> None:
        self._calls[call.id] = call
        if call.parent is None:
            return
        self._end_reply()
        if self._animated and self._live is None:
            self._live = Live(
                console=self._console,
                get_renderable=self._frame,
                transient=True,
                refresh_per_second=8,
                redirect_stdout=sys.stdout.isatty(),
            )
            self._live.start()

    def _end_reply(self) -> None:
        if self._reply:
            self._reply.close()
            self._reply = None

    def _settle(self, *, finished_only: bool) -> None:
        """Stop redrawing, and print for good what has not been."""
        if self._live:
            self._live.stop()
            self._live = None
        for call, depth in self._waiting():
            offered = (call.fields or {}).get("tools")
            if self._detail.tools and offered and call.id not in self._offers_printed:
                self._offers_printed.add(call.id)
                offer = preview(f"tools: {', '.join(offered)}", 2000)
                self._console.print(Text(f"{'  ' * max(depth, 0)}{offer}", "dim"))
            if depth >= 0 and not (finished_only and call.status == "running"):
                self._printed.add(call.id)
                self._console.print(self._line(call, depth), no_wrap=True, overflow="ellipsis")

    def _frame(self) -> Text:
        shown = [each for each in self._waiting() if each[1] >= 0][2 - self._console.height :]
        return Text("\n", no_wrap=True, overflow="ellipsis").join(self._line(*e) for e in shown)

    def _waiting(self) -> list[tuple[Call, int]]:
        """Return the calls yet to be printed, depth first. The turn itself is at depth -1."""
        children: dict[int | None, list[Call]] = {}
        for call in list(self._calls.values()):  # A copy, as another thread draws.
            children.setdefault(call.parent, []).append(call)
        found, stack = [], [(call, -1) for call in children.get(None, ())]
        while stack:
            call, depth = stack.pop()
            if call.id not in self._printed:
                found.append((call, depth))
            stack += [(child, depth + 1) for child in reversed(children.get(call.id, ()))]
        return found

    def _line(self, call: Call, depth: int) -> Text:
        spinner = (_SPINNER[int(time.monotonic() * 8) % len(_SPINNER)], "cyan")
        line = Text.assemble("  " * depth, _MARKS.get(call.status, spinner), " ")
        line.append(preview(call.name, 60), "dim" if call.kind == "model" else "bold")
        width = self._console.width
        if call.kind != "model" and self._detail.arguments:
            line.append(f" {preview(call.args, width // 2)}")
        if call.error:
            line.append(f" → {preview(call.error['message'], width)}", "red")
        elif call.status == "ok" and call.choices:
            choice, probability = max(call.result["probabilities"].items(), key=lambda p: p[1])
            line.append(f" → {preview(choice, 60)} {probability:.0%}", "dim")
        elif call.status == "ok" and call.kind != "model" and self._detail.results:
            line.append(f" → {preview(call.result, width // 2)}")
        line.append(f"  {duration(call.started, call.ended)} {call.served or ''}".rstrip(), "dim")
        return line
