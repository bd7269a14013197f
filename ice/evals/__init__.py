"""Run a recipe over a data set, score it, and tell whether a change helped."""

from ice.evals._batch import Progress
from ice.evals._blame._forking import blame
from ice.evals._blame._report import Blame
from ice.evals._classifications import Classification, classifications
from ice.evals._comparison import Comparison, compare
from ice.evals._output import write_rows
from ice.evals._rescoring import rescore
from ice.evals._results import Summary, breakdown, list_evaluations, read_rows, summarize
from ice.evals._runner import evaluate
from ice.evals._scorers import Scorer
from ice.evals._statistics import Interval
from ice.store._evaluations import Row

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
