"""A run on its way into the store. One that lost calls is never stored as if it were whole."""

import sqlite3
from collections.abc import Callable, Sequence
from typing import TypeAlias

import msgspec

from ice._values import Secrets
from ice.store import _rows
from ice.store._records import INCOMPLETE, Run

Write: TypeAlias = Callable[[sqlite3.Connection], object]


class OpenRun:
    """What the writer knows of a run for as long as it can make calls."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.secrets = Secrets()
        self.lost = False
        """Whether any of its calls could not be stored."""
        self.behind = False
        """Whether any of its calls wait for room on the disk."""
        self.file: int | None = None
        """The file that its calls have gone to."""

    def goes_to(self, file: int | None) -> None:
        self.lost |= self.file not in (None, file)
        self.file = file


class RunJob(msgspec.Struct):
    """The start or the end of a run, to be written."""

    owner: OpenRun
    begun: Run | None = None
    """A copy of the run as it began, if this is its start."""
    also: Write | None = None


def write_runs(connection: sqlite3.Connection, jobs: Sequence[RunJob], file: int | None) -> None:
    """Write the starts and ends of runs to `file`, and then what goes with the ends."""
    runs = []
    for job in jobs:
        owner, run = job.owner, job.begun or job.owner.run
        if job.begun and owner.run.ended:  # Its end is about to be written.
            continue
        if not job.begun:
            owner.lost |= owner.behind
            owner.goes_to(file)
        if owner.lost:
            run = msgspec.structs.replace(run, status="error", error=INCOMPLETE)
        runs.append(run)
    _rows.write(connection, runs, secrets={job.owner.run.id: job.owner.secrets for job in jobs})
    for job in jobs:
        if job.also and not job.owner.lost:
            with job.owner.secrets.in_force():
                job.also(connection)
