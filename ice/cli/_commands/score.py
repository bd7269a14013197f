"""`ice score`"""

import contextlib
import sys

from ice.cli._evaluations import AnswerColumn, By, EvalReference, FailUnder, Scorers, report
from ice.cli._flags import Json, with_settings
from ice.cli._loop import run_async
from ice.evals import rescore
from ice.store import Store


@with_settings("traces", "model", "cache")
def command(
    evaluation: EvalReference = "last",
    scorer: Scorers = None,
    answer_column: AnswerColumn = None,
    by: By = None,
    fail_under: FailUnder = None,
    json: Json = False,
) -> None:
    """Add scores to a stored evaluation, without running its recipe."""
    with Store() as store, contextlib.redirect_stdout(sys.stderr):
        summary = run_async(rescore(store, evaluation, scorer, answer_column=answer_column))
    report(summary.id, as_json=json, by=by, fail_under=fail_under)
