"""A step's calls across all runs."""

from typing import NamedTuple

import msgspec

from ice._values import loads
from ice.store._browsing import PagedStore
from ice.store._searching import Search
from ice.store._steps import Step

# What a replay or a fork served is a copy of a call, or was made up.
_MADE = "step IS NOT NULL AND coalesce(served, 'cache') = 'cache'"
_IS_CLASSIFY = "kind = 'model' AND name = 'classify'"


class StepTotals(msgspec.Struct):
    """Sums over the calls of one name. `seconds` is the mean of those that no cache served."""

    name: str
    calls: int
    runs: int
    errors: int
    seconds: float | None
    tokens: float | None
    latest: float


class StepCall(NamedTuple):
    """What is needed to sort a step's calls, without their values."""

    run: str
    id: int
    step: Step
    key: str | None
    status: str
    served: str | None
    started: float
    seconds: float | None
    tokens: int | None
    confidence: float | None


def step_totals(store: PagedStore, name: str | None = None) -> list[StepTotals]:
    """Return the totals of every step's name, or of one."""
    query = (
        "step, count(*), count(DISTINCT run), count(error),"
        " avg(iif(served IS NULL, ended - started, NULL)),"
        " avg(input_tokens + coalesce(output_tokens, 0)), max(started)"
        f" FROM calls WHERE {_MADE} {'AND step = ?' if name else ''} GROUP BY step"
    )
    return [StepTotals(*row) for row in store._select(query, *[name] if name else [])]


def count_step_calls(store: PagedStore, name: str) -> int:
    return sum(store._column(f"count(*) FROM calls WHERE step = ? AND {_MADE}", name))


def step_calls(store: PagedStore, name: str, *, text: str = "", limit: int = -1) -> list[StepCall]:
    """Return the calls of the steps that have this name, newest first."""
    test, patterns = "1", list[str]()
    if (search := Search(text)).words and (connection := store.connection):
        # A declared step's instructions and examples are the same in every call.
        given = "iif(json_type(args, '$.inputs') = 'object', json_extract(args, '$.inputs'), args)"
        test, patterns = search.sql(connection, "result", given, "error")
    query = (
        f"run, id, iif({_IS_CLASSIFY}, json_extract(args, '$.choices'), NULL),"
        " iif(kind = 'model', '', name), key, status, served, started, ended - started,"
        " input_tokens + coalesce(output_tokens, 0),"
        f" iif({_IS_CLASSIFY}, (SELECT max(value) FROM json_each(result, '$.probabilities')), NULL)"
        f" FROM calls WHERE step = ? AND {_MADE} AND {test} ORDER BY started DESC LIMIT ?"
    )
    steps: dict[tuple[str | None, str], Step] = {}
    found = []
    for run, id, choices, effect, *rest in store._select(query, name, *patterns, limit):
        if (choices, effect) not in steps:
            # Many choices are stored as a mark, which tells them apart as well as they would.
            given = loads(choices or "[]")
            steps[choices, effect] = Step(
                name, tuple(given if type(given) is list else [choices]), 0, effect
            )
        found.append(StepCall(run, id, steps[choices, effect], *rest))
    return found
