"""Let a user's file import its neighbours, as a script can, for only as long as it runs."""

import contextlib
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

FOLDER = "__ice_folder__"
"""The module attribute that names the folder from which a module was loaded."""

_users: Counter[str] = Counter()
_lock = threading.Lock()


@contextlib.contextmanager
def importable(folder: str) -> Iterator[None]:
    """Keep a folder at the end of `sys.path` while any such block is open."""
    with _lock:
        if ours := folder in _users or folder not in sys.path:
            _users[folder] += 1
            if folder not in sys.path:
                sys.path.append(folder)
    try:
        yield
    finally:
        with _lock:
            if ours:
                _users[folder] -= 1
                if not _users[folder]:
                    del _users[folder]
                    with contextlib.suppress(ValueError):  # The user's code may have removed it.
                        sys.path.remove(folder)


def among_neighbours(function: Callable[..., Any]) -> contextlib.AbstractContextManager[None]:
    """Serve the imports in the body of a function that was loaded from a file."""
    folder = getattr(sys.modules.get(getattr(function, "__module__", "")), FOLDER, None)
    return importable(folder) if isinstance(folder, str) else contextlib.nullcontext()
