"""The SQLite files that hold runs, calls and cached effects. All SQL for traces is here."""

from ice.store._cache import Cache
from ice.store._export import export_runs
from ice.store._import import Imported, import_runs
from ice.store._otlp import send_otlp
from ice.store._prune import Pruned, prune
from ice.store._reader import Store
from ice.store._records import Call, Function, Run, Status
from ice.store._writer import MAX_BACKLOG, Writer

__all__ = [
    "MAX_BACKLOG",
    "Cache",
    "Call",
    "Function",
    "Imported",
    "Pruned",
    "Run",
    "Status",
    "Store",
    "Writer",
    "export_runs",
    "import_runs",
    "prune",
    "send_otlp",
]
