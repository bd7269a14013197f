"""Each traced call takes two frames, so the recursion limit is doubled while a run is open."""

import contextlib
import sys
import threading
from collections.abc import Iterator

_TRACER_FRAMES = 200
_SAFE_FRAMES = 12_000
"""What a usual 8 MB stack holds. Past it, endless recursion would crash instead of raising."""

_lock = threading.RLock()
_runs = 0
_usual = _raised = 0


@contextlib.contextmanager
def headroom() -> Iterator[None]:
    global _runs, _usual, _raised
    with _lock:
        if sys.getrecursionlimit() != _raised or not _runs:
            _usual = sys.getrecursionlimit()
            _raised = max(_usual, min(2 * _usual + _TRACER_FRAMES, _SAFE_FRAMES))
            sys.setrecursionlimit(_raised)
        _runs += 1
    try:
        yield
    finally:
        with _lock, contextlib.suppress(RecursionError):
            _runs -= 1
            if not _runs and sys.getrecursionlimit() == _raised:
                sys.setrecursionlimit(_usual)
