"""Where tunings made from the page are kept: in the store's folder, one for each evaluation."""

import re
from pathlib import Path

from ice.errors import UsageError
from ice.store import Store


def tuning_file(store: Store, evaluation: str) -> Path:
    if not re.fullmatch("[0-9a-f]{16}", evaluation):
        raise UsageError("A tuning is named by the whole id of its evaluation.")
    return store.folder.absolute() / "tunings" / f"{evaluation}.json"


def tuning_ids(store: Store) -> list[str]:
    """Return the evaluations that have a tuning, the latest made first."""
    files = (store.folder / "tunings").glob("[0-9a-f]" * 16 + ".json")
    return [file.stem for file in sorted(files, key=lambda file: -file.stat().st_mtime)]
