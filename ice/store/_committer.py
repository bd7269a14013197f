"""Commit to a store as a process that is seen to be alive, waiting out another program's lock."""

import asyncio
import contextlib
import logging
import sqlite3
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from ice.errors import StoreError
from ice.store._database import DATABASE, is_busy, open_store
from ice.store._kept import KeptConnection
from ice.store._liveness import Presence
from ice.store._waiters import Waiter, tell

RETRY_SECONDS = 0.2
PATIENCE_SECONDS = 2
"""How long another program's lock may hold up a cancelled task, or the exit."""
NOTICE_SECONDS = 5

T = TypeVar("T")

logger = logging.getLogger("ice")


class Committer:
    """A writer's connection and its presence. Only the writer's thread commits."""

    def __init__(self, folder: Path) -> None:
        self.database = KeptConnection(folder / DATABASE, lambda: open_store(folder, RETRY_SECONDS))
        self.presence = Presence(folder)
        self.impatient: set[Waiter] = set()
        """Waiters to cancel if it is held up. Their jobs are still committed."""
        self.exiting = False
        self._locked_since: float | None = None

    @property
    def is_held_up(self) -> bool:
        since = self._locked_since
        return since is not None and time.monotonic() - since > PATIENCE_SECONDS

    def commit(self, job: Callable[[sqlite3.Connection], T]) -> T:
        """Run `job`, waiting for as long as another program holds the lock, or until the exit."""
        told = False
        while not (self.exiting and self.is_held_up):
            tried = time.monotonic()
            try:
                with self.database.use() as connection:
                    self.presence.hold()
                    connection.execute("BEGIN IMMEDIATE")
                    with connection:
                        self._locked_since = None
                        return job(connection)
            except StoreError as error:
                if not is_busy(error.__cause__):
                    self._locked_since = None
                    raise
            self._locked_since = self._locked_since or tried
            while self.impatient and self.is_held_up:
                tell([self.impatient.pop()], asyncio.CancelledError())
            if not told and time.monotonic() - self._locked_since > NOTICE_SECONDS:
                told = True
                logger.warning("Waiting for another program to unlock %s.", self.database.path)
        raise StoreError(f"Another program has locked {self.database.path}.")

    def is_evaluating(self) -> bool:
        """Say whether an evaluation may rely on this presence to read `running`."""
        if not self.database.path.exists():
            return False
        query = "SELECT 1 FROM evaluations WHERE process = ? AND status = 'running'"
        with contextlib.suppress(StoreError), self.database.use() as connection:
            return bool(connection.execute(query, (self.presence.name,)).fetchall())
        return True
