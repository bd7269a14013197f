"""The stored state of souls."""

import sqlite3
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from ice._values import Plain, digest, dumps, known_keys, loads, without_secrets
from ice.errors import StoreError
from ice.store._database import DATABASE, explained
from ice.store._reader import Store
from ice.store._writer import Writer


@dataclass(frozen=True)
class StoredSoul:
    conversation: str
    state: Plain
    entries: list[Plain]
    events: list[Plain]
    perceptions: list[tuple[int, float, Plain]]
    """Each one's row, when it was accepted, and itself; oldest first."""


@dataclass(frozen=True, kw_only=True)
class SoulChanges:
    state: Plain
    entries: Mapping[int, Plain]
    """By position."""
    length: int
    """How many entries there now are."""
    events: Mapping[str, Plain]
    """By id; None for one that has gone."""
    finished: Iterable[int]
    """The rows of perceptions that have been handled."""
    whole: bool
    """Whether these are the entire soul."""


class SoulStore:
    """One soul's rows. Between `open` and `close`, nobody else can open them."""

    def __init__(self, folder: Path, id: str) -> None:
        from filelock import FileLock

        self.id = id
        self._folder = folder
        self._conversation = ""
        # The system frees a file's lock when its holder dies, however that happens.
        self._lock = FileLock(folder / "locks" / digest(id), blocking=False, thread_local=False)

    async def open(self, conversation: str) -> StoredSoul:
        """Take the soul and return it. A new one is given `conversation`."""

        def read(connection: sqlite3.Connection) -> StoredSoul:
            def select(query: str) -> list[Plain]:
                return connection.execute(f"SELECT {query}", (self.id,)).fetchall()

            self._enrol(connection, conversation)
            [(kept, state)] = select("conversation, state FROM souls WHERE id = ?")
            entries = select("entry FROM soul_entries WHERE soul = ? ORDER BY position")
            events = select("event FROM soul_events WHERE soul = ? ORDER BY rowid")
            waiting = select(
                "id, accepted, perception FROM soul_perceptions WHERE soul = ? ORDER BY id"
            )
            return StoredSoul(
                kept,
                state and loads(state),
                [loads(entry) for (entry,) in entries],
                [loads(event) for (event,) in events],
                [(row, when, loads(perception)) for row, when, perception in waiting],
            )

        self._take()
        try:
            stored = await Writer.of(self._folder).write(read)
        except BaseException:
            self.close()
            raise
        self._conversation = stored.conversation
        return stored

    def close(self) -> None:
        self._lock.release()

    async def accept(self, perception: Plain, when: float) -> int | None:
        """Store a perception, and return its row."""
        query = "INSERT INTO soul_perceptions VALUES (NULL, ?, ?, ?)"
        known_keys()
        row = (self.id, when, _cell(perception))

        def write(connection: sqlite3.Connection) -> int | None:
            self._enrol(connection, self._conversation)
            return connection.execute(query, row).lastrowid

        return await Writer.of(self._folder).write(write)

    async def commit(self, changes: SoulChanges) -> bool:
        """Store the changes, all or none.

        Return False if the whole soul is needed: it is new, or the store is, because the folder
        was moved or deleted.
        """
        known_keys()
        id, state, whole = self.id, _cell(changes.state), changes.whole
        entries = [(id, position, _cell(entry)) for position, entry in changes.entries.items()]
        events = [(id, key, _cell(event)) for key, event in changes.events.items() if event]
        gone = [(id, key) for key, event in changes.events.items() if not event]
        finished = [(id, row) for row in changes.finished]
        if whole and not Path(self._lock.lock_file).exists():
            self.close()
            self._take()

        def write(connection: sqlite3.Connection) -> bool:
            run, run_many = connection.execute, connection.executemany
            if whole:
                self._enrol(connection, self._conversation)
            found = run(
                "UPDATE souls SET updated = ?, state = ?"
                " WHERE id = ? AND conversation = ? AND (? OR state IS NOT NULL)",
                (time.time(), state, id, self._conversation, whole),
            )
            if not found.rowcount:
                return False
            run_many("REPLACE INTO soul_entries VALUES (?, ?, ?)", entries)
            run("DELETE FROM soul_entries WHERE soul = ? AND position >= ?", (id, changes.length))
            run_many(
                "INSERT INTO soul_events VALUES (?, ?, ?)"
                " ON CONFLICT (soul, id) DO UPDATE SET event = excluded.event",
                events,
            )
            run_many("DELETE FROM soul_events WHERE soul = ? AND id = ?", gone)
            run_many("DELETE FROM soul_perceptions WHERE soul = ? AND id = ?", finished)
            return True

        if not (written := await Writer.of(self._folder).write(write)) and whole:
            raise StoreError(
                f"{id!r} was not stored: {self._folder} has been replaced, and holds another soul"
                " of that name. Move the old folder back, or use another name."
            )
        return written

    async def delete(self) -> None:
        """Remove the soul. Its runs stay."""

        def write(connection: sqlite3.Connection) -> None:
            for rows in (
                "soul_entries WHERE soul",
                "soul_events WHERE soul",
                "soul_perceptions WHERE soul",
                "souls WHERE id",
            ):
                connection.execute(f"DELETE FROM {rows} = ?", (self.id,))

        self._take()
        try:
            await Writer.of(self._folder).write(write)
        finally:
            self.close()

    def _enrol(self, connection: sqlite3.Connection, conversation: str) -> None:
        row = (self.id, conversation, time.time())
        connection.execute("INSERT OR IGNORE INTO souls VALUES (?, ?, ?, NULL)", row)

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


def list_souls(store: Store) -> list[tuple[str, float]]:
    """Return the id and last turn's time of each soul that has heard anything, latest first."""
    query = """
        id, updated FROM souls
        WHERE state IS NOT NULL OR id IN (SELECT soul FROM soul_perceptions)
        ORDER BY updated DESC
    """
    return list(store._select(query))


def _cell(value: Plain) -> str:
    return dumps(_masked(value))


def _masked(value: Plain) -> Plain:
    """Mask keys in text. Unlike a trace, go by no field's name: a soul may well keep a "secret"."""
    if isinstance(value, dict):
        return {_masked(name): _masked(item) for name, item in value.items()}
    if isinstance(value, (list, tuple)):
        return list(map(_masked, value))
    return without_secrets(value)
