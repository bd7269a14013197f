"""`ice score`"""

from typing import Any

from ice.cli._evaluations import AnswerColumn, EvalReference, Scorers, report
from ice.cli._flags import with_flags_of, with_settings
from ice.cli._loop import run_async
from ice.cli._output import printing_aside
from ice.evals import rescore
from ice.store import Store


@with_settings("traces", "model", "cache")
@with_flags_of(report, "by", "fail_under", "json")
def command(
    evaluation: EvalReference = "last",
    scorer: Scorers = None,
    answer_column: AnswerColumn = None,
    **shown: Any,
) -> None:
    """Add scores to a stored evaluation, without running its recipe."""
    with Store() as store, printing_aside():
        summary = run_async(rescore(store, evaluation, scorer, answer_column=answer_column))
    report(summary.id, **shown)
