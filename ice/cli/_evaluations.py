"""Print an evaluation, for `ice eval`, `ice report` and `ice score`."""

import math
from collections import Counter
from json import dumps
from pathlib import Path
from typing import Annotated, Any

import msgspec
from typer import Argument, Option

from ice import evals
from ice._text import count
from ice._values import is_whole
from ice.cli._flags import Json
from ice.cli._hints import command_line
from ice.cli._output import SHOWN_ROWS, preview, print_table, say
from ice.errors import IceError, UsageError
from ice.evals import (
    Classification,
    Coverage,
    Interval,
    Row,
    Summary,
    probabilities_in,
    read_rows,
    row_as_json,
)
from ice.store import Evaluation, Store

EvalReference = Annotated[
    str, Argument(metavar="EVAL", help="An id, a unique prefix, a name, or `last`.")
]
AnswerColumn = Annotated[str | None, Option(metavar="COLUMN", help="Holds the expected answers.")]
Scorers = Annotated[
    list[str] | None,
    Option(
        metavar="NAME",
        help="auto, exact, f1, squad_f1, numeric, choice, contains, math, recall, judge[:model],"
        " supported[:model] or file.py:function; then any of ,field= ,step= ,column= ,rubric="
        " ,name=. Repeat it for more scores.",
    ),
]
Arguments = Annotated[
    list[str] | None, Option(metavar="NAME=VALUE", help="Give every row this argument.")
]
Columns = Annotated[
    list[str] | None, Option(metavar="NAME=COLUMN", help="Fill a parameter from a column.")
]


def report(
    id: str,
    wrong: bool = False,
    limit: int | None = None,
    *,
    by: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Give a score for each value of a column.")
    ] = None,
    label: Annotated[
        str | None,
        Option(
            metavar="COLUMN", help="Check classify steps against a column: confusion, calibration."
        ),
    ] = None,
    coverage: Annotated[
        bool, Option("--coverage", help="Show accuracy against coverage, by confidence.")
    ] = False,
    accuracy: Annotated[
        float | None,
        Option(
            min=0.01, max=1, metavar="SHARE", help="Find the confidence that gives this accuracy."
        ),
    ] = None,
    output: Annotated[
        Path | None, Option(metavar="FILE", help="Write the rows as .csv or .jsonl.")
    ] = None,
    fail_under: Annotated[
        float | None, Option(min=0, max=1, metavar="SCORE", help="Exit with 1 below this score.")
    ] = None,
    json: Json = False,
) -> None:
    """Print an evaluation's rows and totals, write its file, and apply `--fail-under`."""
    with Store() as store:
        summary = evals.summarize(store, id)
        groups = {column: evals.breakdown(store, summary.id, column) for column in by or ()}
        steps = evals.classifications(store, summary.id, label) if label else []
        curve = evals.coverage(store, summary.id, accuracy) if coverage or accuracy else None
        if output:
            evals.write_rows(store, summary.id, output, wrong=wrong)
        if json:
            more = {"by": groups, "classifications": steps, "coverage": curve}
            _print_json(store, summary, more, wrong, limit)
        else:
            _print_rows(store, summary, wrong, limit or SHOWN_ROWS)
            for column, scores in groups.items():
                cells = [[preview(k, 40), f"{s.n:,}", percent(s)] for k, s in scores.items()]
                print_table([preview(column, 40).upper(), "ROWS", "SCORE [95%]"], cells)
                print()
            for step in steps:
                _print_classification(step)
            if curve:
                _print_coverage(curve)
            print(headline(summary))
            for name, score in list(summary.scores.items())[1:]:
                rows = f" on {count(score.n, 'row')}" if score and score.n < summary.n else ""
                print(f"  {percent(score) or 'no score'} by {preview(name, 80)}{rows}")
        _say_notes(store, summary)
    if label and not steps:
        say(f"No classify step has the values of {label!r} among its choices.")
    if fail_under is not None:
        _check_score(summary, fail_under)


def options_of(evaluation: Evaluation) -> dict[str, Any]:
    """Return the arguments with which `evaluate` runs a stored evaluation's rows again."""
    if evaluation.imported:
        raise UsageError(f"Evaluation {evaluation.id} was imported, so its code is not run.")
    if not (evaluation.recipe and evaluation.data and is_whole(evaluation.options)):
        raise UsageError(
            f"Evaluation {evaluation.id} was not made from files alone. Name the recipe and the"
            " data in a terminal, or in Python."
        )
    scorers = [
        {"name": name, **{k: v for k, v in msgspec.to_builtins(scoring).items() if k != "code"}}
        for name, scoring in evaluation.scorers.items()
    ]
    return {
        "recipe": evaluation.recipe,
        "data": evaluation.data,
        "scorer": scorers,
        **evaluation.options,
    }


def percent(score: Interval | None) -> str:
    return str(score or "")


def headline(summary: Summary, scorer: str | None = None) -> str:
    name = preview(scorer or next(iter(summary.scores), ""), 80)
    score = f"{summary.score} by {name}" if summary.score else "no score"
    return f"{preview(summary.name, 40)}: {score}; {summary.counts}"


def _print_json(
    store: Store, summary: Summary, more: dict[str, Any], wrong: bool, limit: int | None
) -> None:
    # A row at a time, so that a large evaluation is never all in memory.
    head = dumps(msgspec.to_builtins(summary) | msgspec.to_builtins(more), indent=2)
    print(head.removesuffix("\n}") + ',\n  "rows": [', end="")
    for index, row in enumerate(read_rows(store, summary.id, wrong=wrong, limit=limit)):
        print("," * bool(index) + "\n    " + dumps(row_as_json(summary, row)), end="")
    print("\n  ]\n}")


def _print_rows(store: Store, summary: Summary, wrong: bool, limit: int) -> None:
    rows = list(read_rows(store, summary.id, wrong=wrong, limit=limit))
    judged = any(row.judged for row in rows)
    cells = [
        [
            preview(row.id, 16),
            row.run[:8],
            preview(next(iter(row.args.values()), ""), 30),
            preview(outcome(row), 24 if summary.scorer else 48),
            *([preview(row.expected, 18), _score(row.score)] if summary.scorer else []),
            *([" ".join(run[:8] for run in row.judged.values())] if judged else []),
        ]
        for row in rows
    ]
    if cells:
        scored = ["EXPECTED", "SCORE"] if summary.scorer else []
        print_table(["ROW", "RUN", "INPUT", "ANSWER", *scored, *["JUDGED IN"] * judged], cells)
        more = (summary.wrong if wrong else summary.n) - len(cells)
        print(f"… and {more:,} more\n" if more > 0 else "")


def outcome(row: Row) -> Any:
    """Return a row's error or answer. Probabilities are given by their best choice."""
    if not row.error and (odds := probabilities_in(row.answer)):
        choice, probability = max(odds.items(), key=lambda pair: pair[1])
        return f"{choice} ({probability:.0%})"
    return row.error or row.answer


def _score(score: float | None) -> str:
    return "" if score is None else f"{score:.2g}"


def _print_coverage(curve: Coverage) -> None:
    if not curve.points:
        say("No scored row has a confidence. Return an Answer with one, or what classify chose.")
        return
    points = curve.points[:: -math.ceil(len(curve.points) / SHOWN_ROWS)][::-1]
    print_table(
        ["CONFIDENCE FROM", "ANSWERS", "COVERAGE", "ACCURACY"],
        [
            [_floor(p.threshold), f"{p.n:,}", f"{p.coverage:.1%}", f"{p.accuracy:.1%}"]
            for p in points
        ],
    )
    if curve.threshold is not None:
        print(
            f"For {curve.wanted:.1%}, hand over below {_floor(curve.threshold)}. Half of the rows"
            f" chose that; on the others it answers {curve.checked_coverage:.1%}"
            + (f", with {curve.checked} right." if curve.checked else ".")
        )
    elif curve.wanted:
        print(f"No threshold gives {curve.wanted:.1%} on the half of the rows that choose one.")
    print()


def _floor(threshold: float) -> str:
    """Round down, so that the answers at the threshold still pass it, and never up to 1."""
    scale = 10 ** (3 + min(12, int(-math.log10(1 - threshold)))) if 0 < threshold < 1 else 1000
    return str(math.floor(threshold * scale + 1e-9) / scale)


def _print_classification(step: Classification) -> None:
    print(
        f"{preview(step.step, 40)}: {step.accuracy:.1%} of {step.n:,} right,"
        f" Brier score {step.brier:.3f}, calibration error {step.calibration_error:.3f}"
    )
    print_table(
        ["LABEL ↓ CHOSEN →", *(preview(choice, 16) for choice in step.matrix)],
        [[preview(name, 24), *map(str, counts.values())] for name, counts in step.matrix.items()],
    )
    print()
    print_table(
        ["PROBABILITY", "CALLS", "MEAN", "RIGHT"],
        [
            [f"{b.low:.0%} to {b.high:.0%}", f"{b.n:,}", f"{b.confidence:.1%}", f"{b.accuracy:.1%}"]
            for b in step.calibration
        ],
    )
    print()


def _say_notes(store: Store, summary: Summary) -> None:
    if summary.errors:
        errors = Counter(row.error for row in read_rows(store, summary.id, wrong=True) if row.error)
        for error, times in errors.most_common(3):
            say(f"{times:,} failed with {preview(error, 300)}")
        if not summary.imported:
            say(f"Run them again: {command_line(f'eval --resume {summary.id} --retry-failed')}")
    if summary.changes:
        say(f"Its rows are not all alike. Changed on the way: {'; '.join(summary.changes)}.")
    if summary.status not in ("ok", "running"):
        say(f"It stopped early. {summary.error or ''}".rstrip())
        if not summary.imported:
            say(f"Go on with: {command_line(f'eval --resume {summary.id}')}")
    if summary.scorer is None:
        say("There is no score, as no column holds expected answers. --answer-column names one.")
    elif next(iter(summary.scores), "") == "auto" and "contains" not in summary.scores:
        _suggest_scorer(store, summary)


def _suggest_scorer(store: Store, summary: Summary) -> None:
    """Point out an answer that `auto` may have failed only for being a sentence."""
    for row in read_rows(store, summary.id, wrong=True, limit=SHOWN_ROWS):
        is_text = isinstance(row.answer, str) and isinstance(row.expected, str)
        if is_text and evals.match("contains", row.answer, row.expected, row.data):
            say(
                f"Run {row.run[:8]} has the expected words within a longer answer, which `auto`"
                f" counts as wrong. Try: {command_line(f'score {summary.id} --scorer judge')}"
                " (or --scorer contains)"
            )
            return


def _check_score(summary: Summary, least: float) -> None:
    if summary.score is None:
        raise UsageError("--fail-under needs a score. Name the answers with --answer-column.")
    if summary.n < summary.total:
        raise IceError(f"--fail-under needs every row, but has {summary.n:,} of {summary.total:,}.")
    if not summary.score.mean >= least - 1e-9:
        raise IceError(f"The score, {summary.score.mean:.4g}, is under {least:g}.")
