"""The SQLite files that hold runs, calls and cached effects. All SQL for traces is here."""

from typing import TYPE_CHECKING

from ice._lazy import on_first_use
from ice._values import is_whole, restore
from ice.store._folder import (
    holds_other_than as holds_other_than,
    make_folder as make_folder,
    replacing as replacing,
)
from ice.store._liveness import is_alive as is_alive
from ice.store._open_runs import OpenRun as OpenRun, Write as Write
from ice.store._reader import Store
from ice.store._records import (
    INCOMPLETE as INCOMPLETE,
    Call,
    Function as Function,
    Run,
    Status as Status,
)

# What reading a run does not need is loaded on first use.
if TYPE_CHECKING:
    from ice.store._browsing import PagedStore as PagedStore, RunOrder as RunOrder
    from ice.store._cache import Cache as Cache
    from ice.store._evaluations import (
        Evaluation as Evaluation,
        Evaluations as Evaluations,
        Marks as Marks,
        NewRow as NewRow,
        Row as Row,
        Scoring as Scoring,
        Trace as Trace,
        claim_evaluation as claim_evaluation,
        delete_run as delete_run,
        read_trace as read_trace,
        write_evaluation as write_evaluation,
        write_marks as write_marks,
        write_row as write_row,
        write_trace as write_trace,
    )
    from ice.store._export import export_runs
    from ice.store._import import Imported as Imported, import_runs
    from ice.store._labels import (
        Label as Label,
        delete_label as delete_label,
        inputs_of as inputs_of,
        is_declared as is_declared,
        label_key as label_key,
        latest_labels as latest_labels,
        read_labels as read_labels,
        result_of as result_of,
        write_label as write_label,
    )
    from ice.store._notebook import html_table as html_table, run_html as run_html
    from ice.store._otlp import send_otlp
    from ice.store._prune import prune
    from ice.store._replaying import descendants as descendants, finishing_order as finishing_order
    from ice.store._searching import Search as Search
    from ice.store._souls import (
        SoulChanges as SoulChanges,
        SoulStore as SoulStore,
        StoredSoul as StoredSoul,
        list_souls as list_souls,
    )
    from ice.store._step_calls import (
        StepCall as StepCall,
        StepTotals as StepTotals,
        count_step_calls as count_step_calls,
        step_calls as step_calls,
        step_totals as step_totals,
    )
    from ice.store._steps import Step as Step, same_steps as same_steps, step_of as step_of
    from ice.store._viewer_note import (
        Viewer as Viewer,
        leaving_note as leaving_note,
        running_viewer as running_viewer,
        standing_token as standing_token,
    )
    from ice.store._writer import MAX_BACKLOG as MAX_BACKLOG, Writer as Writer
else:
    __getattr__ = on_first_use(
        __name__,
        "_writer",
        "_cache",
        "_notebook",
        "_labels",
        "_steps",
        "_browsing",
        "_evaluations",
        "_export",
        "_import",
        "_prune",
        "_replaying",
        "_souls",
        "_viewer_note",
        "_searching",
        "_step_calls",
        "_otlp",
    )

__all__ = [
    "Call",
    "Run",
    "Store",
    "export_runs",
    "import_runs",
    "is_whole",
    "prune",
    "restore",
    "send_otlp",
]
