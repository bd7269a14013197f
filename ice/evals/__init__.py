"""Run a recipe over a data set, score it, and tell whether a change helped."""

from ice.evals._batch import Progress
from ice.evals._classifications import Bin, Classification, classifications
from ice.evals._comparison import Comparison, Pair, compare, pair_rows
from ice.evals._output import check_output, row_as_json, write_rows
from ice.evals._rescoring import rescore
from ice.evals._results import (
    Summary,
    breakdown,
    find_evaluation,
    list_evaluations,
    read_rows,
    summarize,
)
from ice.evals._runner import evaluate
from ice.evals._scorers import Scorer, load_scorer
from ice.evals._statistics import Interval
from ice.store.evaluations import Evaluation, Row

__all__ = [
    "Bin",
    "Classification",
    "Comparison",
    "Evaluation",
    "Interval",
    "Pair",
    "Progress",
    "Row",
    "Scorer",
    "Summary",
    "breakdown",
    "check_output",
    "classifications",
    "compare",
    "evaluate",
    "find_evaluation",
    "list_evaluations",
    "load_scorer",
    "pair_rows",
    "read_rows",
    "rescore",
    "row_as_json",
    "summarize",
    "write_rows",
]
