"""A run on its way into the store. One that lost calls is never stored as if it were whole."""

import sqlite3
from collections.abc import Callable
from typing import TypeAlias

import msgspec

from ice._values import Secrets
from ice.store import _rows
from ice.store._kept import KeptConnection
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
    """Writes the start or the end of a run."""

    owner: OpenRun
    database: KeptConnection
    begun: Run | None = None
    """A copy of the run as it began, if this is its start."""
    also: Write | None = None

    def __call__(self, connection: sqlite3.Connection) -> None:
        owner, run = self.owner, self.begun or self.owner.run
        if self.begun and owner.run.ended:  # Its end is about to be written.
            return
        if not self.begun:
            owner.lost |= owner.behind
            owner.goes_to(self.database.file)
        if owner.lost:
            run = msgspec.structs.replace(run, status="error", error=INCOMPLETE)
        _rows.write(connection, runs=[run], secrets={run.id: owner.secrets})
        if self.also and not owner.lost:
            with owner.secrets.in_force():
                self.also(connection)
