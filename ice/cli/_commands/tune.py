"""`ice tune`"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ice import settings
from ice._text import count, quoted
from ice.cli._evaluations import AnswerColumn, Arguments, Columns, Scorers, options_of, percent
from ice.cli._flags import RECIPE, Json, pairs, with_settings
from ice.cli._labels import report_contradictions
from ice.cli._loop import run_async
from ice.cli._output import preview, print_json, printing_aside, say
from ice.cli._progress import ProgressDisplay
from ice.cli._replaying import working_in
from ice.errors import BudgetError, UsageError
from ice.evals import find_evaluation
from ice.replay import inherited_settings
from ice.store import Store
from ice.teaching import Tuned, labels, tune


@with_settings()
def command(
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The tuning to write.")],
    recipe: Annotated[str | None, RECIPE] = None,
    data: Annotated[
        str | None, Argument(metavar="DATA", help="Rows with answers, as for `ice eval`.")
    ] = None,
    evaluation: Annotated[
        str | None,
        Option("--from", metavar="EVAL", help="Take the recipe, data and settings from this."),
    ] = None,
    stronger: Annotated[
        str | None, Option(metavar="MODEL", help="Let this model rewrite steps' instructions.")
    ] = None,
    precision: Annotated[
        float, Option(help="How often a closed step should be right when it is sure.")
    ] = 0.95,
    arg: Arguments = None,
    column: Columns = None,
    answer_column: AnswerColumn = None,
    scorer: Scorers = None,
    sample: Annotated[int | None, Option(metavar="N", help="Learn from N rows of DATA.")] = None,
    json: Json = False,
) -> None:
    """Learn from a data set's answers and from labels, and write a tuning for --tuning."""
    options, inherited, folder = _stored(evaluation) if evaluation else ({}, {}, None)
    if evaluation and (recipe or data):
        raise UsageError("--from takes the recipe and the data from an evaluation. Name neither.")
    output = output.absolute() if folder and Path(folder) != Path.cwd() else output
    given = {"recipe": recipe, "data": data, "answer_column": answer_column, "scorer": scorer}
    options |= {name: value for name, value in (given | {"sample": sample}).items() if value}
    options["args"] = options.get("args", {}) | pairs("--arg", arg)
    options["columns"] = options.get("columns", {}) | pairs("--column", column)
    if not options.get("recipe"):
        raise UsageError("Name a recipe, such as `ice tune triage.py train.csv -o tuning.json`.")
    # The tuning in the settings may be the one that is about to be written.
    with settings.override(**inherited | {"tuning": "none"}), working_in(folder):
        with Store() as store:
            report_contradictions(labels(store))
        try:
            with printing_aside(), ProgressDisplay("row") as display:
                options |= {"stronger": stronger, "precision": precision, "on_progress": display}
                tuned = run_async(tune(output=output, **options))
        except (BudgetError, KeyboardInterrupt, SystemExit):
            say("Stopped, with no file written. The same command goes on from the cached replies.")
            raise
    if json:
        print_json(tuned)
    else:
        _print(tuned)


def _stored(reference: str) -> tuple[dict[str, Any], dict[str, Any], str | None]:
    """Return the arguments, settings and folder that run an evaluation's rows again."""
    with Store() as store:
        found = find_evaluation(store, reference)
    options = options_of(found)
    options |= {"scorer": options["scorer"][:1], "repeats": 1}
    return options, inherited_settings(found.settings), found.folder


def _print(tuned: Tuned) -> None:
    if tuned.after and (change := tuned.difference):
        print(
            f"Before: {percent(tuned.before)}\nAfter:  {percent(tuned.after)}\n"
            f"Difference: {100 * change.mean:+.1f} points [{100 * change.low:+.1f},"
            f" {100 * change.high:+.1f}], on {count(change.n, 'row')} that it did not learn from\n"
        )
    for note in tuned.notes:
        print(preview(note, 300))
    names = ", ".join(dict.fromkeys(step.name for step in tuned.steps)) or "nothing"
    print(preview(f"Wrote {tuned.file}, which changes {names}.", 500))
    say(f"Spent {count(tuned.calls, 'model call')} and {count(tuned.tokens, 'token')}.")
    if tuned.steps:
        file = quoted(tuned.file)
        say(f"Read it with `ice tuning {file}`, and use it with --tuning {file}.")
