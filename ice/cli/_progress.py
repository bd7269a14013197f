"""Show how far some work is: a bar on a terminal, and otherwise a line now and then."""

import sys
import time
from datetime import timedelta
from typing import TYPE_CHECKING, Self

from ice import settings
from ice._text import count
from ice.cli._hints import announce_page
from ice.cli._output import say

if TYPE_CHECKING:
    from rich.progress import Progress as Bar

    from ice.evals import Progress

_LINE_SECONDS = 10.0


class Meter:
    """Shows work that is counted, with the time that is left."""

    _bar: "Bar | None" = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar:
            self._bar.stop()

    def begin(self, text: str, done: int) -> None:
        """Announce a stage of the work, of which this much was done earlier."""
        say(text)
        self._began = self._shown = time.monotonic()
        self._done_before = done
        # A person who is being asked needs the terminal.
        if not self._bar and sys.stderr.isatty() and settings.current().mode == "machine":
            from rich.console import Console
            from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

            columns = SpinnerColumn(), BarColumn(20), TextColumn("{task.description}", markup=False)
            self._bar = Progress(*columns, console=Console(stderr=True), transient=True)
            self._bar.add_task("")
            self._bar.start()

    def show(self, done: int, total: int, *facts: str) -> None:
        now, text = time.monotonic(), "  ".join([f"{done:,}/{total:,}", *facts])
        if new := done - self._done_before:
            text += f"  {timedelta(seconds=round((now - self._began) / new * (total - done)))} left"
        if self._bar:
            self._bar.update(self._bar.task_ids[0], completed=done, total=total, description=text)
        elif now - self._shown > _LINE_SECONDS:
            say(text)
            self._shown = now


class ProgressDisplay(Meter):
    """Call it with each `Progress`. `latest` is None until the evaluation has been stored."""

    def __init__(self, unit: str) -> None:
        self._unit = unit
        self.latest: Progress | None = None

    def __call__(self, progress: "Progress") -> None:
        if self.latest is None:
            left = count(progress.total - progress.done, self._unit)
            self.begin(f"Evaluation {progress.id}: {left} to run", progress.done)
            announce_page("Rows", f"/evaluations/{progress.id}")
        self.latest = progress
        facts = [] if progress.score is None else [f"score {progress.score:.1%}"]
        if progress.errors:
            facts.append(f"{progress.errors:,} failed")
        self.show(progress.done, progress.total, *facts, count(progress.tokens, "token"))
