"""Run a recipe over a data set, score it, and tell whether a change helped."""

from ice.evals._answers import is_declined as is_declined, probabilities_in as probabilities_in
from ice.evals._attempt import attempt as attempt
from ice.evals._batch import Progress
from ice.evals._blame._forking import blame
from ice.evals._blame._report import Blame, WrongRow as WrongRow, report as report
from ice.evals._classifications import Classification, classifications, decisions as decisions
from ice.evals._comparison import Comparison, RowPair as RowPair, compare, pair_rows as pair_rows
from ice.evals._coverage import Coverage, confidence_of as confidence_of, coverage
from ice.evals._data import Data as Data
from ice.evals._differences import differences as differences
from ice.evals._expected import accepted as accepted
from ice.evals._judges import judge
from ice.evals._marking import mark_run as mark_run
from ice.evals._metrics import match as match
from ice.evals._output import (
    check_output as check_output,
    records,
    row_as_json as row_as_json,
    write_rows,
)
from ice.evals._pool import quiet_rows as quiet_rows, width as width, work_through as work_through
from ice.evals._replaying import replay_rows
from ice.evals._rescoring import rescore
from ice.evals._results import (
    Summary,
    breakdown,
    find_evaluation as find_evaluation,
    list_evaluations,
    read_rows,
    summarize,
)
from ice.evals._runner import evaluate
from ice.evals._scorers import (
    Scorer as Scorer,
    load_scorer as load_scorer,
    load_scorers as load_scorers,
    score_run as score_run,
)
from ice.evals._statistics import (
    Interval,
    difference_interval as difference_interval,
    p_value as p_value,
    score_interval as score_interval,
)
from ice.store import Row

__all__ = [
    "Blame",
    "Classification",
    "Comparison",
    "Coverage",
    "Interval",
    "Progress",
    "Row",
    "Summary",
    "blame",
    "breakdown",
    "classifications",
    "compare",
    "coverage",
    "evaluate",
    "judge",
    "list_evaluations",
    "read_rows",
    "records",
    "replay_rows",
    "rescore",
    "summarize",
    "write_rows",
]
