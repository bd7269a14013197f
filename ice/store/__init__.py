"""The SQLite files that hold runs, calls and cached effects. All SQL for traces is here."""

from ice.store._cache import Cache
from ice.store._reader import Store
from ice.store._records import Call, Function, Run, Status
from ice.store._writer import MAX_BACKLOG, Writer

__all__ = ["MAX_BACKLOG", "Cache", "Call", "Function", "Run", "Status", "Store", "Writer"]
