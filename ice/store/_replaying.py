"""What replay and blame ask of a store, beyond runs and calls."""

from ice.store._reader import Store


def finishing_order(store: Store, run: str) -> list[int]:
    """Return the ids of a run's calls, in the order that they finished."""
    return store._column("id FROM calls WHERE run = ? ORDER BY seq", run)


def descendants(store: Store, run: str) -> list[str]:
    """Return the ids of the runs that replay or fork this one, oldest first."""
    return store._column("id FROM runs WHERE origin = ? ORDER BY started", run)
