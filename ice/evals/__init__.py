"""Run a recipe over a data set, score it, and tell whether a change helped."""

from ice.evals._batch import Progress
from ice.evals._blame._forking import blame
from ice.evals._blame._report import Blame, WrongRow as WrongRow, report as report
from ice.evals._classifications import Classification, classifications
from ice.evals._comparison import Comparison, RowPair as RowPair, compare, pair_rows as pair_rows
from ice.evals._labelled import step_accuracy as step_accuracy
from ice.evals._output import check_output as check_output, row_as_json as row_as_json, write_rows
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
from ice.evals._scorers import Scorer
from ice.evals._statistics import Interval
from ice.store import Row

__all__ = [
    "Blame",
    "Classification",
    "Comparison",
    "Interval",
    "Progress",
    "Row",
    "Scorer",
    "Summary",
    "blame",
    "breakdown",
    "classifications",
    "compare",
    "evaluate",
    "list_evaluations",
    "read_rows",
    "rescore",
    "summarize",
    "write_rows",
]
