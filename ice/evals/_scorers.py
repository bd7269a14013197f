"""From a `--scorer` value to a function that scores an answer."""

import inspect
import json
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from ice._loading import load_file
from ice._models import load_model
from ice._values import Plain, as_text, restore
from ice.errors import IceError, UsageError
from ice.evals import _metrics
from ice.evals._columns import column_key
from ice.recipe import recipe
from ice.store import Evaluation

Scorer: TypeAlias = Callable[[Plain, Plain, Mapping[str, Plain]], Awaitable[float]]
"""Takes an answer, the expected answer or a list of accepted ones, and the row's columns."""

_METRICS: dict[str, Callable[..., float]] = {
    name: getattr(_metrics, name)
    for name in ("auto", "exact", "f1", "squad_f1", "numeric", "choice", "contains")
}


def load_scorer(scorer: str | Callable[..., Any]) -> Scorer:
    """Return the scorer for a name, `judge[:model]`, `file.py:function` or a function."""
    if callable(scorer):
        return _custom(scorer)
    name, _, model = scorer.strip().partition(":")
    if name.lower() == "judge":
        return _judge(model or None)
    if scorer.strip().lower() in _METRICS:
        return _best_of(_METRICS[name.lower()])
    file, _, function = scorer.rpartition(":")
    if not file.endswith(".py"):
        raise UsageError(
            f"There is no scorer {scorer!r}. Use {', '.join(_METRICS)}, judge or file.py:function."
        )
    if not callable(found := getattr(load_file(Path(file), "scorer"), function, None)):
        raise UsageError(f"{file} has no function {function!r}. Check the name of the scorer.")
    return _custom(found)


def scorer_name(scorer: str | Callable[..., Any], model: str) -> str:
    """Return the name that loads the same scorer from any folder, under any settings."""
    if callable(scorer):
        code = getattr(scorer, "__code__", None)
        name = getattr(scorer, "__qualname__", type(scorer).__name__)
        if not (code and name.isidentifier() and code.co_filename.endswith(".py")):
            return f"<{name}>"
        scorer = f"{code.co_filename}:{name}"
    file, _, function = scorer.rpartition(":")
    if file.endswith(".py"):
        return f"{Path(file).expanduser().absolute()}:{function}"
    name, _, judge = scorer.strip().partition(":")
    return f"judge:{judge or model}" if name.lower() == "judge" else name.lower()


def scorer_of(evaluation: Evaluation) -> Scorer:
    """Return the scorer that an evaluation was scored with."""
    if (name := evaluation.scorer) is None:
        raise IceError(
            f"Evaluation {evaluation.id} has no expected answers. Name their column with"
            f" `ice score {evaluation.id} --answer-column COLUMN`."
        )
    if name.startswith("<") or (evaluation.imported and ".py:" in name):
        why = "was imported, so its code is not run" if evaluation.imported else "is in no file"
        raise IceError(f"The scorer {name} {why}. Name one with --scorer.")
    return load_scorer(name)


def accepted(expected: Plain) -> list[str]:
    return [as_text(each) for each in (expected if isinstance(expected, list) else [expected])]


def _question(row: Mapping[str, Plain], expected: Plain) -> str:
    named = [value for name, value in row.items() if column_key(name) in ("question", "input")]
    texts = [value for value in row.values() if isinstance(value, str)]
    return as_text(named[0]) if named else max(set(texts) - {as_text(expected)} or {""}, key=len)


def _best_of(metric: Callable[..., float]) -> Scorer:
    reads_options = metric in (_metrics.auto, _metrics.choice)

    async def score(answer: Plain, expected: Plain, row: Mapping[str, Plain]) -> float:
        if isinstance(answer, list) and answer == expected:  # The list is itself the answer.
            return 1.0
        question = [_question(row, expected)] if reads_options else []
        return max(metric(as_text(answer), each, *question) for each in accepted(expected))

    return score


def _judge(model: str | None) -> Scorer:
    if model and model != "human":
        load_model(model)  # A wrong name is refused before any row is paid for.

    async def score(answer: Plain, expected: Plain, row: Mapping[str, Plain]) -> float:
        # Quoted as JSON, so that a reply cannot pass itself off as the rest of the prompt.
        question, reply, *references = (
            json.dumps(text, ensure_ascii=False)
            for text in (_question(row, expected), as_text(answer), *accepted(expected))
        )
        prompt = (
            f"{_JUDGE_EXAMPLES}Question: {question}\nCorrect answer: {' or '.join(references)}\n"
            f"Reply: {reply}\nSame answer:"
        )
        verdict, _ = await recipe.agent(model).classify(prompt=prompt, choices=(" Yes", " No"))
        return float(verdict.best == " Yes")

    return score


_JUDGE_EXAMPLES = "Decide whether each reply gives the correct answer, in any words.\n\n" + "".join(
    f'Question: "{question}"\nCorrect answer: "{correct}"\nReply: "{reply}"\n'
    f"Same answer: {verdict}\n\n"
    for question, correct, reply, verdict in (
        ("Who wrote Emma?", "Jane Austen", "It was Austen.", "Yes"),
        ("What is the capital of Peru?", "Lima", "Quito", "No"),
        ("How many legs has a spider?", "8", "six or eight", "No"),
        ("How long is a fortnight?", "14 days", "two weeks", "Yes"),
    )
)


def _custom(function: Callable[..., Any]) -> Scorer:
    name = getattr(function, "__name__", "the scorer")
    signature = inspect.signature(function)
    wants_row = "row" in list(signature.parameters)[2:]
    try:
        signature.bind(None, None, **{"row": None} if wants_row else {})
    except TypeError:
        raise UsageError(
            f"A scorer takes (answer, expected) or (answer, expected, row), not {name}{signature}."
        ) from None

    async def score(answer: Plain, expected: Plain, row: Mapping[str, Plain]) -> float:
        value = function(restore(answer), expected, **{"row": row} if wants_row else {})
        value = await value if inspect.isawaitable(value) else value
        if not (hasattr(value, "__float__") and 0 <= float(value) <= 1):
            raise IceError(
                f"{name} returned {value!r}. A scorer returns a bool, or a number from 0 to 1.",
                fatal=True,
            )
        return float(value)

    return score
