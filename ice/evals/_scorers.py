"""Give a run one named score."""

import contextlib
import inspect
import logging
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

import msgspec

from ice._imports import among_neighbours
from ice._values import UNKNOWN, Plain, as_text, is_whole, restore
from ice.errors import IceError, UsageError
from ice.evals import _judging
from ice.evals._answers import best, calls_of, field_of, is_declined, passages_in, probabilities_in
from ice.evals._code import code_of
from ice.evals._expected import accepted, expected_of, question_in
from ice.evals._judging import JUDGES
from ice.evals._metrics import METRICS, match
from ice.evals._scorings import Choice, function_in, read_choice
from ice.store import Call, Evaluation, Row, Run, Scoring

Data = Mapping[str, Plain]

logger = logging.getLogger("ice")

_ABSENT = object()


class Mark(NamedTuple):
    """A score, or None where the scorer does not apply, and the run of the judge that gave it."""

    score: float | None
    judged: str | None = None


class Scorer:
    """One of an evaluation's scores. `answer_column` serves if the scoring names no column."""

    def __init__(
        self,
        name: str,
        scoring: Scoring,
        function: Callable[..., Any] | None,
        answer_column: str | None = None,
    ) -> None:
        self.name, self.scoring, self._function = name, scoring, function
        self.column = scoring.column or answer_column
        self._kind, _, self._model = ("", "", "") if function else scoring.scorer.partition(":")
        self._wants_row = bool(function and _wants_row(function))
        self._warned = False

    @property
    def needs_expected(self) -> bool:
        return not (self._function or self._kind == "supported" or self.scoring.rubric)

    @property
    def needs_calls(self) -> bool:
        return bool(self.scoring.step) or (self._kind == "recall" and not self.scoring.field)

    async def check(self) -> None:
        """Refuse a judge, or a lack of a library, before any row is paid for."""
        if self._kind in JUDGES:
            await _judging.check(self._kind, self._model)
        elif self._kind in METRICS:
            METRICS[self._kind]("1", "1")

    async def mark(self, run: Run, row: Data, calls: Sequence[Call] = ()) -> Mark:
        """Score a run. Give its `calls` if this scorer `needs_calls`."""
        expected = self.expected(row, run.args)
        if expected is None and (self.needs_expected or self.scoring.column):
            return Mark(None)
        holders = (each for each in (run.details, run.result) if isinstance(each, dict))
        sources: Plain = next((each["sources"] for each in holders if each.get("sources")), [])
        return await self._compare(self.value(run, calls), expected, row, sources)

    def expected(self, row: Data, args: Iterable[str] = ()) -> Plain:
        """Return what a row expects. Of a whole result, that is the field that is scored."""
        whole = expected_of(row, self.column, args)
        if self.scoring.field and isinstance(whole, dict) and not self._function:
            with contextlib.suppress(LookupError):
                return UNKNOWN if (part := field_of(whole, self.scoring.field)) is None else part
        return whole

    def value(self, run: Run, calls: Sequence[Call] = ()) -> Plain:
        """Return the part of a run that is scored."""
        if not self.needs_calls:
            return self._part(run.result, run.details)
        if step := self.scoring.step:
            found = calls_of(calls, step)
        else:
            found = [call for call in calls if call.kind == "search"]
        if not found:
            names = ", ".join(dict.fromkeys(call.name for call in calls))
            self._warn(f"run {run.id[:8]} never reached {step or 'a search'}. It called: {names}")
        values = [self._part(call.result, None) for call in found if call.status == "ok"]
        values = [value for value in values if value is not _ABSENT]
        return values if self._kind == "recall" else next(iter(values), _ABSENT)

    def can_repeat(self, run: Run, row: Data, calls: Sequence[Call]) -> bool:
        """Say whether all that it reads of a stored run was stored as it was, with no mask."""
        whole = is_whole(self.value(run, calls)) and is_whole(self.expected(row, run.args))
        return whole and (not self._wants_row or is_whole(dict(row)))

    def _part(self, result: Plain, details: Plain) -> Plain:
        if not (path := self.scoring.field):
            return result
        for whole in (result, details):
            try:
                return field_of(whole, path)
            except LookupError:
                continue
        self._warn(f"an answer has no field {path!r}. It has: {_fields(result) or 'none'}")
        return _ABSENT

    async def _compare(self, value: Plain, expected: Plain, row: Data, sources: Plain) -> Mark:
        if value is _ABSENT:
            return Mark(0.0)
        if self._function:
            return Mark(await self._ask_function(self._function, value, expected, row))
        if self._kind == "recall":
            return Mark(_recall(value, expected))
        if self._kind in JUDGES:
            text = best(odds) if (odds := probabilities_in(value)) else as_text(value)
            if self._kind == "judge":
                more = {"expected": expected, "rubric": self.scoring.rubric or ""}
            elif sources and not is_declined(text):
                more = {"sources": sources}
            else:
                return Mark(None if is_declined(text) else 0.0)
            asked = {"question": question_in(row, expected), "answer": text, **more}
            return Mark(*await _judging.ask(self._kind, self._model, **asked))
        if (score := match(self._kind, value, expected, row)) is None:
            self._warn(
                f"an answer has several parts ({_fields(value)}). Name the one to score, as in"
                f" `ice score last --scorer {self._kind},field={_fields(value).partition(',')[0]}`"
            )
        return Mark(score or 0.0)

    async def _ask_function(
        self, function: Callable[..., Any], answer: Plain, expected: Plain, row: Data
    ) -> float:
        with among_neighbours(function):
            value = function(restore(answer), expected, **{"row": row} if self._wants_row else {})
            value = await value if inspect.isawaitable(value) else value
        if not (hasattr(value, "__float__") and 0 <= float(value) <= 1):
            raise IceError(
                f"{self.name} returned {value!r}. A scorer returns a bool, or a number from 0 to"
                " 1.",
                fatal=True,
            )
        return float(value)

    def _warn(self, cause: str) -> None:
        if not self._warned:
            self._warned = True
            logger.warning("%s gives 0, as %s.", self.name, cause)


def load_scorer(choice: Choice, answer_column: str | None = None) -> Scorer:
    """Return the scorer for a `--scorer` value or a function."""
    return Scorer(*read_choice(choice), answer_column)


def load_scorers(given: Choice | Sequence[Choice], answer_column: str | None) -> list[Scorer]:
    several = isinstance(given, Sequence) and not isinstance(given, str)
    choices: Sequence[Any] = given if several else [given]  # type: ignore[assignment]
    scorers: dict[str, Scorer] = {}
    for scorer in (load_scorer(choice, answer_column) for choice in choices):
        if scorers.setdefault(scorer.name, scorer).scoring != scorer.scoring:
            raise UsageError(f"Two scorers are called {scorer.name}. Add ,name=OTHER to one.")
    return list(scorers.values())


def main_score(evaluation: Evaluation) -> str:
    """Return the name of the score that decides which rows are wrong."""
    if not evaluation.scorers:
        raise IceError(
            f"Evaluation {evaluation.id} has no expected answers. Name their column with"
            f" `ice score {evaluation.id} --answer-column COLUMN`."
        )
    return next(iter(evaluation.scorers))


def scorer_of(evaluation: Evaluation, name: str | None = None) -> Scorer:
    """Return one of an evaluation's scorers as its code is now; by default, the main one."""
    scoring = evaluation.scorers[name := name or main_score(evaluation)]
    if evaluation.imported and scoring.scorer not in (*METRICS, "recall"):
        raise IceError(
            f"The scorer {scoring.scorer} was imported, so it is not run. Name one with --scorer."
        )
    if scoring.scorer.startswith("<"):
        raise IceError(f"The scorer {scoring.scorer} is in no file. Name one with --scorer.")
    if function := function_in(scoring.scorer):
        scoring = msgspec.structs.replace(scoring, code=code_of(function))
    return Scorer(name, scoring, function, evaluation.options.get("answer_column"))


def score_run(evaluation: Evaluation, row: Row, run: Run) -> float | None:
    """Return a row's main score for another run, if that takes no calls, model or user's code."""
    if evaluation.scorer not in METRICS or row.expected is None:
        return None
    if (scorer := scorer_of(evaluation)).needs_calls:
        return None
    value = scorer.value(run)
    return (
        0.0 if value is _ABSENT else match(evaluation.scorer, value, row.expected, row.data) or 0.0
    )


def _recall(found: Plain, expected: Plain) -> float:
    names = {name.strip().casefold() for name in passages_in([found])}
    files = {re.sub(r"(?::\d+|#[^#]*)$", "", name) for name in names}  # Without a line or a page.
    names |= files | {PurePath(file).name for file in files if PurePath(file).suffix}
    wanted = {name.strip().casefold() for name in accepted(expected)}
    return len(wanted & names) / len(wanted)


def _fields(value: Plain) -> str:
    names = range(len(value)) if isinstance(value, list) else value
    return ", ".join(map(str, [*names][:10])) if isinstance(value, (dict, list)) else ""


def _wants_row(function: Callable[..., Any]) -> bool:
    signature = inspect.signature(function)
    wants_row = "row" in list(signature.parameters)[2:]
    try:
        signature.bind(None, None, **{"row": None} if wants_row else {})
    except TypeError:
        name = getattr(function, "__name__", "the scorer")
        raise UsageError(
            f"A scorer takes (answer, expected) or (answer, expected, row), not {name}{signature}."
        ) from None
    return wants_row
