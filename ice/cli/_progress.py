"""Show how far an evaluation is: a bar on a terminal, and otherwise a line now and then."""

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
_BAR_SECONDS = 0.1


class ProgressDisplay:
    """Call it with each `Progress`. `latest` is None until the evaluation has been stored."""

    def __init__(self, unit: str) -> None:
        self._unit = unit
        self.latest: Progress | None = None
        self._bar: Bar | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar:
            self._bar.stop()

    def __call__(self, progress: "Progress") -> None:
        now = time.monotonic()
        if self.latest is None:
            self._began, self._done_before, self._shown = now, progress.done, now
            self._start(progress)
        self.latest = progress
        if self._bar and (now - self._shown > _BAR_SECONDS or progress.done <= self._done_before):
            text = self._describe(progress, now)
            self._bar.update(self._bar.task_ids[0], completed=progress.done, description=text)
        elif now - self._shown > _LINE_SECONDS:
            say(self._describe(progress, now))
        else:
            return
        self._shown = now

    def _start(self, progress: "Progress") -> None:
        say(f"Evaluation {progress.id}: {count(progress.total - progress.done, self._unit)} to run")
        announce_page("Rows", f"/evaluations/{progress.id}")
        # A person who is being asked needs the terminal.
        if sys.stderr.isatty() and settings.current().mode == "machine":
            from rich.console import Console
            from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

            columns = SpinnerColumn(), BarColumn(20), TextColumn("{task.description}", markup=False)
            self._bar = Progress(*columns, console=Console(stderr=True), transient=True)
            self._bar.add_task("", total=progress.total)
            self._bar.start()

    def _describe(self, progress: "Progress", now: float) -> str:
        facts = [f"{progress.done:,}/{progress.total:,}"]
        if progress.score is not None:
            facts.append(f"score {progress.score:.1%}")
        if progress.errors:
            facts.append(f"{progress.errors:,} failed")
        facts.append(count(progress.tokens, "token"))
        if done := progress.done - self._done_before:
            left = (now - self._began) / done * (progress.total - progress.done)
            facts.append(f"{timedelta(seconds=round(left))} left")
        return "  ".join(facts)
