"""The stored state of souls."""

import asyncio
import sqlite3
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from ice._values import Plain, digest, dumps, known_keys, loads, without_secrets
from ice.errors import StoreError
from ice.store._database import DATABASE, explained
from ice.store._reader import Store
from ice.store._writer import Writer

__all__ = ["SoulStore", "StoredSoul", "list_souls"]

T = TypeVar("T")


@dataclass(frozen=True)
class StoredSoul:
    conversation: str
    state: Plain
    entries: list[Plain]
    perceptions: list[tuple[int, float, Plain]]
    """Each one's row, when it was accepted, and itself; oldest first."""


class SoulStore:
    """One soul's rows. Between `open` and `close`, nobody else can open them."""

    def __init__(self, folder: Path, id: str) -> None:
        from filelock import FileLock

        self.id = id
        self._folder = folder
        # The system frees a file's lock when its holder dies, however that happens.
        self._lock = FileLock(folder / "locks" / digest(id), blocking=False, thread_local=False)

    async def open(self, conversation: str) -> StoredSoul:
        """Take the soul and return it. A new one is given `conversation`."""

        def read(connection: sqlite3.Connection) -> StoredSoul:
            def select(query: str) -> list[Plain]:
                return connection.execute(f"SELECT {query}", (self.id,)).fetchall()

            new = (self.id, conversation, time.time())
            connection.execute("INSERT OR IGNORE INTO souls VALUES (?, ?, ?, NULL)", new)
            [(kept, state)] = select("conversation, state FROM souls WHERE id = ?")
            entries = select("entry FROM soul_entries WHERE soul = ? ORDER BY position")
            waiting = select(
                "id, accepted, perception FROM soul_perceptions WHERE soul = ? ORDER BY id"
            )
            return StoredSoul(
                kept,
                state and loads(state),
                [loads(entry) for (entry,) in entries],
                [(row, when, loads(perception)) for row, when, perception in waiting],
            )

        self._take()
        try:
            return await self._submit(read)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._lock.release()

    async def accept(self, perception: Plain, when: float) -> int | None:
        """Store a perception, and return its row."""
        query = "INSERT INTO soul_perceptions VALUES (NULL, ?, ?, ?)"
        known_keys()
        row = (self.id, when, _cell(perception))
        return await self._submit(lambda connection: connection.execute(query, row).lastrowid)

    async def commit(
        self, state: Plain, changed: Mapping[int, Plain], length: int, finished: Iterable[int]
    ) -> None:
        """Store the state and the changed entries, and drop finished perceptions, all or none."""
        known_keys()
        soul = (time.time(), _cell(state), self.id)
        entries = [(self.id, position, _cell(entry)) for position, entry in changed.items()]
        rows = [(row,) for row in finished]

        def write(connection: sqlite3.Connection) -> None:
            connection.execute("UPDATE souls SET updated = ?, state = ? WHERE id = ?", soul)
            connection.executemany("REPLACE INTO soul_entries VALUES (?, ?, ?)", entries)
            connection.execute(
                "DELETE FROM soul_entries WHERE soul = ? AND position >= ?", (self.id, length)
            )
            connection.executemany("DELETE FROM soul_perceptions WHERE id = ?", rows)

        await self._submit(write)

    async def delete(self) -> None:
        """Remove the soul. Its runs stay."""

        def write(connection: sqlite3.Connection) -> None:
            for rows in (
                "soul_entries WHERE soul",
                "soul_perceptions WHERE soul",
                "souls WHERE id",
            ):
                connection.execute(f"DELETE FROM {rows} = ?", (self.id,))

        self._take()
        try:
            await self._submit(write)
        finally:
            self.close()

    def _take(self) -> None:
        from filelock import Timeout

        with explained(self._folder / DATABASE):
            try:
                self._lock.acquire()
            except Timeout:
                raise StoreError(
                    f"{self.id!r} is already open, in this program or another. Close it there, or"
                    " use another name."
                ) from None

    async def _submit(self, job: Callable[[sqlite3.Connection], T]) -> T:
        result: T = await asyncio.wrap_future(Writer.of(self._folder).submit(job))
        return result


def list_souls(store: Store) -> list[tuple[str, float]]:
    """Return the id and last turn's time of each soul that has heard anything, latest first."""
    query = """
        SELECT id, updated FROM souls
        WHERE state IS NOT NULL OR id IN (SELECT soul FROM soul_perceptions)
        ORDER BY updated DESC
    """
    if (connection := store.connection) is None:
        return []
    with explained(store.folder / DATABASE):
        return connection.execute(query).fetchall()


def _cell(value: Plain) -> str:
    return dumps(_masked(value))


def _masked(value: Plain) -> Plain:
    """Mask keys in text. Unlike a trace, go by no field's name: a soul may well keep a "secret"."""
    if isinstance(value, dict):
        return {_masked(name): _masked(item) for name, item in value.items()}
    if isinstance(value, (list, tuple)):
        return list(map(_masked, value))
    return without_secrets(value)
