"""The SQLite files that hold runs, calls and cached effects. All SQL for traces is here."""

from ice._values import is_whole, restore
from ice.store._export import export_runs
from ice.store._import import Imported, import_runs
from ice.store._otlp import send_otlp
from ice.store._prune import Pruned, prune
from ice.store._reader import Store
from ice.store._records import Call, Function, Run, Status

__all__ = [
    "Call",
    "Function",
    "Imported",
    "Pruned",
    "Run",
    "Status",
    "Store",
    "export_runs",
    "import_runs",
    "is_whole",
    "prune",
    "restore",
    "send_otlp",
]
