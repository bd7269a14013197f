"""`ice blame`"""

from typing import Annotated

from typer import Option

from ice._loading import load_recipe
from ice._text import count
from ice.cli._evaluations import EvalReference
from ice.cli._flags import Json, pairs, with_settings
from ice.cli._hints import announce_page, command_line
from ice.cli._loop import run_async
from ice.cli._output import preview, print_json, print_table, printing_aside, say
from ice.cli._progress import ProgressDisplay
from ice.cli._replaying import NamedRecipe, working_in
from ice.errors import BudgetError
from ice.evals import Blame, WrongRow, blame, find_evaluation, report as stored_report
from ice.store import Store

_SHOWN = 5


@with_settings()
def command(
    evaluation: EvalReference = "last",
    limit: Annotated[
        int | None,
        Option(min=0, metavar="N", help="Run at most N more forks; 0 only prints the report."),
    ] = None,
    retry_failed: Annotated[
        bool, Option("--retry-failed", help="Run again the forks that raised or ran out of time.")
    ] = False,
    stronger: Annotated[
        str | None, Option(metavar="MODEL", help="Try this model's result for each step too.")
    ] = None,
    column: Annotated[
        list[str] | None,
        Option(metavar="STEP=COLUMN", help="Try a column of the data as a step's result."),
    ] = None,
    recipe: NamedRecipe = None,
    everything: Annotated[bool, Option("--all", help="List every fork and row.")] = False,
    json: Json = False,
) -> None:
    """Find the step that costs an evaluation the most rows."""
    with Store() as store:
        found = find_evaluation(store, evaluation)
    again = command_line(f"blame {found.id}", recipe=recipe, stronger=stronger, column=column)
    resume = f"Go on with: {again}"
    display = ProgressDisplay("fork")
    try:
        with printing_aside(), display:
            function = load_recipe(recipe) if recipe else None
            with working_in(None if found.imported else found.folder):
                work = blame(
                    found.id,
                    recipe=function,
                    limit=limit,
                    retry_failed=retry_failed,
                    stronger=stronger,
                    columns=pairs("--column", column),
                    on_progress=display,
                )
                result = run_async(work)
    except BaseException as error:
        if isinstance(error, BudgetError):
            with Store() as store:
                _print(stored_report(store, found.id), json, everything)
        if display.latest:
            say(resume)
        raise
    _print(result, json, everything)
    announce_page("Chart", f"/evaluations/{found.id}?view=improve")
    if result.forks_done < result.forks_total:
        say(resume)


def _print(report: Blame, as_json: bool, everything: bool) -> None:
    if as_json:
        return print_json(report)
    if not report.wrong:
        return print(f"Evaluation {report.evaluation} has no wrong rows.")
    print(
        f"Evaluation {report.evaluation}: {report.wrong:,} of {count(report.rows, 'row')}"
        f" {'is' if report.wrong == 1 else 'are'} wrong. Another result fixes {report.fixed:,}.\n"
        f"Ran {report.forks_done:,} of {count(report.forks_total, 'fork')}, for"
        f" {count(report.tokens, 'token')}.\n"
    )
    if report.steps:
        _print_steps(report, None if everything else _SHOWN)
    else:
        print("No wrong row has a step to try another result for.\n")
    if report.raised:
        print_table(
            ["RAISED", "ERROR", "ROWS"],
            [
                [preview(each.name, 40), preview(each.error, 40), _rows(each.rows, everything)]
                for each in report.raised
            ],
        )
        print()
    for title, rows in (("Nothing tried fixes", report.unfixed), ("Still to try", report.pending)):
        if rows:
            print(f"{title}: {_rows(rows, everything)}")
    if report.failed:
        print(
            f"Forks that raised or ran out of time count as wrong: {report.failed:,}."
            " --retry-failed runs them again."
        )
    if report.unreached:
        print(
            f"{count(report.unreached, 'fork')} never reached the step. Mark whatever reads a clock"
            " or draws at random with @effect."
        )
    return print(report.caveat)


def _print_steps(report: Blame, shown: int | None) -> None:
    rows = [
        [
            preview(step.name, 60),
            preview(", ".join(map(str.strip, step.choices)) or step.effect, 40),
            f"{step.reached:,}",
            f"{step.fixed:,}" if step.tried else "untried",
            f"{step.gain:,.1f}" if step.tried else "",
        ]
        for step in report.steps
    ]
    print_table(["STEP", "CHOICES OR KIND", "WRONG ROWS", "FIXED", "GAIN"], rows)
    if report.mend:
        gain = report.steps[0].gain
        is_done = report.forks_done == report.forks_total
        advice = f"Mend {rows[0][0]} first" if is_done else f"So far, mending {rows[0][0]} leads"
        print(
            f"\n{advice}. Beyond luck, that would gain about {gain:,.1f} of the"
            f" {count(report.rows, 'row')}, or {100 * gain / report.rows:.0f} points."
        )
        first = report.steps[0]
        if first.effect == "retrieve" and any(fix.source == "answer" for fix in first.fixes):
            print(
                "Its passages lacked the answer. Look at the search, its documents and its query."
            )
    elif report.fixed and len(report.steps) == 1:
        print("\nThe only step picks the answer, so its forks explain nothing. Try `ice tune`.")
    elif report.fixed:
        print("\nNo step fixes more than luck would: guessing among these answers does as well.")
    if (len(rows) > 1 and not report.mend) or not all(step.tried for step in report.steps):
        print("To try a step's right result, label it, or give it a column: --column STEP=COLUMN.")
    for step, (place, choices, *_) in zip(report.steps, rows, strict=True):
        if step.fixes:
            print(f"\nFixed at {place}: {choices}")
        for fix in step.fixes[:shown]:
            link = preview(command_line(f"diff {fix.run[:8]} {fix.fork[:8]}"), 500)
            how = preview(fix.choice, 30) + f" ({fix.source})" * (fix.source != "choice")
            print(f"  row {preview(fix.row, 40)}, by {how}: {link}")
        if more := len(step.fixes) - len(step.fixes[:shown]):
            print(f"  and {more:,} more, which --all lists")
    if report.fixed:
        print(f"\nTo keep a fix as a label, name its fork: {command_line('label FORK')}")
    print()


def _rows(rows: list[WrongRow], everything: bool) -> str:
    names = ", ".join(preview(each.row, 200) for each in rows)
    return f"{len(rows):,} ({names if everything else preview(names, 40)})"
