"""Turn an evaluation's rows and the store's labels into rows to measure on, and lessons."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ice._loading import Parameters
from ice._values import is_whole
from ice.agents import Tuning, inputs_key, portable
from ice.errors import IceError, UsageError
from ice.evals import Scorer
from ice.replay import RecipeFunction, Recorded, ReplayError, arguments
from ice.store import Label, Row, Store, latest_labels, read_labels
from ice.teaching._tuning._learning import MIN_ROWS, Learner
from ice.teaching._tuning._running import Case, Runner, for_each
from ice.teaching._tuning._searching import lessons_in, right_attempt
from ice.teaching._tuning._steps import Lesson, Steps


async def gather(
    store: Store,
    runner: Runner,
    function: RecipeFunction,
    model: str,
    rows: Sequence[Row],
    scorer: Scorer | None,
) -> Learner:
    """Run the rows and the labelled runs with no tuning, and find what each step should give."""
    name = function.__name__
    known = [each for each in latest_labels(read_labels(store)).values() if each.verdict != "wrong"]
    own = [each for each in known if each.recipe == name]
    whole = {inputs_key(each.arguments): each for each in own if each.call == 1 and not each.effect}

    cases, by_arguments, notes = [], {}, []
    for row in rows:
        try:
            cases.append(_stored(store, runner, function, row, scorer))
            by_arguments[inputs_key(row.args)] = cases[-1]
        except ReplayError:
            if not cases and row is rows[-1]:
                raise
            notes = [f"Rows whose arguments hold a secret were left out, such as {row.id}."]
    # A labelled run is run again, to learn how its steps are written today.
    for label in own:
        key = inputs_key(label.arguments)
        if key not in by_arguments and (case := await _labelled(function, label)):
            by_arguments[key] = case
    answered = {by_arguments[key]: label for key, label in whole.items() if key in by_arguments}
    for case, label in answered.items():
        case.expect(label.expected)
    everything = list(dict.fromkeys([*cases, *by_arguments.values()]))
    if not everything:
        raise UsageError(
            f"There is nothing to learn from: no label in {store.folder} gives a right result in a"
            f" run of {name}. Name a data set, or label a run with `ice label`."
        )
    first = {each.case: each for each in await runner.run_all("Running the rows", everything)}
    scored = {case: attempt for case, attempt in first.items() if case.scorer}
    search = functools.partial(right_attempt, runner, model)
    rights = await for_each("Finding right runs", list(scored.values()), search)
    # A right run may take a branch that the model never took by itself.
    best = first | {right.case: right for right in rights if right}
    steps = Steps(list(best.values()), model)
    if not steps.all:
        raise IceError(
            f"{name} has no step to tune: it put no declared step, classify or complete to {model}."
        )

    touched = {case: steps.keys(attempt) for case, attempt in scored.items()}
    found: list[Lesson] = []
    for right in filter(None, rights):
        found += lessons_in(steps, right, labelled=right.case in answered)
        touched[right.case] |= steps.keys(right)

    names = {step.name for step in steps.all}
    wanted = [each for each in known if each.recipe == name or each.step in names]
    labelled, unused = [], []
    for label in (each for each in wanted if each not in answered.values()):
        case = by_arguments.get(inputs_key(label.arguments))
        if lesson := steps.from_label(label, first[case].calls.values() if case else ()):
            labelled.append(lesson)
        elif label.recipe == name:
            unused.append(label)
    alone = await runner.run_all("Running the labelled steps", [each.case() for each in labelled])
    # With few final answers, each label is a row too, on which its step runs alone.
    is_row = len(scored) < MIN_ROWS
    covered = {key for keys in touched.values() for key in keys}
    for lesson, attempt in zip(labelled, alone, strict=True):
        # What was right under another model or a tuning may be a correction of this one.
        found.append(replace(lesson, corrects=lesson.corrects or attempt.score < 1))
        if is_row and lesson.key not in covered:
            scored[attempt.case], touched[attempt.case] = attempt, {lesson.key}

    lessons = {each.key: each for each in sorted(found, key=lambda each: each.labelled)}
    tuning = Tuning(
        format="ice-tuning", version=1, recipe=name, model=portable(model), steps=steps.all
    )
    return Learner(runner, steps, tuning, scored, lessons, touched, notes + _unused(unused))


def _stored(
    store: Store, runner: Runner, function: RecipeFunction, row: Row, scorer: Scorer | None
) -> Case:
    recorded = Recorded(store, row.run)
    case = Case(function, arguments(recorded, function, {}), scorer, row.expected, row.data)
    runner.remember(case, list(recorded.calls.values()))
    return case


async def _labelled(function: RecipeFunction, label: Label) -> Case | None:
    """A label may have been imported, so its arguments are admitted as a data set's cells are."""
    parameters = Parameters(function, Path())
    given = label.arguments
    if not (is_whole(given) and parameters.required <= given.keys() <= parameters.types.keys()):
        return None
    try:
        parameters.admit(given)
        return Case(function, await parameters.prepare(given))
    except UsageError:
        return None


def _unused(labels: Sequence[Label]) -> list[str]:
    steps = ", ".join(sorted({label.step for label in labels}))
    reason = "they are of no step that the model answers today, or no longer fit it"
    return [f"Labels not used: {len(labels)}, on {steps}; {reason}."] if labels else []
