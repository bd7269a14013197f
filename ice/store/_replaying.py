"""What replay and blame ask of a store, beyond runs and calls."""

from typing import Any

from ice.store._database import DATABASE, explained
from ice.store._reader import Store

__all__ = ["descendants", "finishing_order"]


def finishing_order(store: Store, run: str) -> list[int]:
    """Return the ids of a run's calls, in the order that they finished."""
    query = "SELECT id FROM calls WHERE run = ? ORDER BY seq"
    return [id for (id,) in _select(store, query, run)]


def descendants(store: Store, run: str) -> list[str]:
    """Return the ids of the runs that replay or fork this one, oldest first."""
    query = "SELECT id FROM runs WHERE origin = ? ORDER BY started"
    return [id for (id,) in _select(store, query, run)]


def _select(store: Store, query: str, *values: object) -> list[Any]:
    if store.connection is None:
        return []
    with explained(store.folder / DATABASE):
        return store.connection.execute(query, values).fetchall()
