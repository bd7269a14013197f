"""Tell a bad search from a bad query or a bad reading, with no label or column to go by."""

import itertools
from collections.abc import Collection, Iterator

from ice._text import shorten
from ice._values import UNKNOWN, Plain, as_text
from ice.evals._answers import is_declined
from ice.evals._columns import is_blank
from ice.evals._expected import accepted
from ice.evals._metrics import contains
from ice.replay import misfit
from ice.store import Call, Evaluation, Evaluations, Row, Store, is_declared

_SAMPLED_ROWS = 20
_MAX_ANSWER_WORDS = 12
_VERDICTS = ("yes", "no", "true", "false", "unknown")


def answers_are_found(store: Store, evaluation: Evaluation) -> bool:
    """Say whether answers stand in passages, and are not worked out, going by the right rows."""
    right = (row for row in Evaluations(store).rows(evaluation.id) if (row.score or 0) >= 1)
    found = [
        _holds_answer(calls, row)
        for row in itertools.islice(right, _SAMPLED_ROWS)
        if _passages(calls := list(store.calls(row.run))) and _answers(calls, row)
    ]
    return 2 * sum(found) >= len(found)


def missing_passage(calls: Collection[Call], row: Row) -> str | None:
    """Return a passage that gives a row's answer, unless its searches found one."""
    if not (answers := _answers(calls, row)) or _holds_answer(calls, row):
        return None
    return f"{shorten(question_of(row), 300)} {answers[0]}".strip()


def right_readings(call: Call, calls: Collection[Call], row: Row) -> Iterator[Plain]:
    """Yield what a call should have written from the passages, if it alone wrote from them.

    That is the answer that they held or, for a row that should be declined, none.
    """
    searched = max((each.id for each in calls if is_search(each)), default=0)
    if not searched or [c.id for c in calls if c.id > searched and writes(c)] != [call.id]:
        return
    if _holds_answer(calls, row):
        yield from _giving(call, _answers(calls, row)[0])
    elif is_declared(call) and is_declined(accepted(row.expected)[0]):
        yield from _giving(call, None)


def _giving(call: Call, answer: str | None) -> Iterator[Plain]:
    """Yield a result that gives this answer, if the call's type has room for it."""
    old = call.result
    if isinstance(old, dict) and is_declared(call):

        def fields(value: Plain) -> dict[str, Plain]:
            return {name: value for name in old if not misfit(call, old | {name: value})}

        # Every text changes, since the reasons for the old answer would contradict the new.
        if taking := fields(answer):
            yield old | fields(answer or UNKNOWN) | taking
    elif isinstance(old, str | None) and not misfit(call, answer):
        yield answer


def wrote_query(call: Call, calls: Collection[Call]) -> bool:
    queries = (each.args["query"] for each in calls if is_search(each) and each.id > call.id)
    return isinstance(call.result, str) and call.result.strip() in map(str.strip, queries)


def question_of(row: Row) -> str:
    texts = [value for value in row.args.values() if isinstance(value, str)]
    named = row.args.get("question")
    return named if isinstance(named, str) else max(texts, key=len, default="")


def writes(call: Call) -> bool:
    return call.kind == "model" and call.name in ("write", "complete", "chat")


def is_search(call: Call) -> bool:
    return (call.kind, call.name) == ("search", "retrieve")


def _answers(calls: Collection[Call], row: Row) -> list[str]:
    """Return the expected answers that a passage could state. A verdict would be a mere hint."""
    closed = {*_VERDICTS, *(choice.strip().casefold() for c in calls for choice in c.choices)}
    given = row.expected if isinstance(row.expected, list) else [row.expected]
    texts = [as_text(each) for each in given if not (is_blank(each) or isinstance(each, dict))]
    short = [
        text for text in texts if len(text.split()) <= _MAX_ANSWER_WORDS and not is_declined(text)
    ]
    return [text for text in short if text.strip(" .").casefold() not in closed]


def _passages(calls: Collection[Call]) -> list[str]:
    """Return what the recipe was given: a query's reranked hits replace its candidates."""
    searches = (call for call in calls if call.kind == "search" and isinstance(call.result, list))
    by_query = {as_text(call.args.get("query")): call.result for call in searches}
    hits = (hit for found in by_query.values() for hit in found if isinstance(hit, dict))
    return [f"{hit.get('title')}\n{hit.get('text')}" for hit in hits]


def _holds_answer(calls: Collection[Call], row: Row) -> bool:
    pairs = itertools.product(_passages(calls), _answers(calls, row))
    return any(contains(passage, answer) for passage, answer in pairs)
