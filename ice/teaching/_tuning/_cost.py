"""Say what tuning will cost, from the rows of an evaluation that have run."""

import msgspec

from ice.evals import find_evaluation, read_rows
from ice.store import Store, is_declared
from ice.teaching._tuning._learning import MAX_TRIED_ROWS
from ice.teaching._tuning._prompting import EXAMPLE_COUNTS
from ice.teaching._tuning._searching import MAX_PAID

_SAMPLED_ROWS = 20


class Estimate(msgspec.Struct):
    """About how much tuning takes, the first run of each row included, with nothing cached."""

    rows: int
    calls: int
    tokens: int
    cost: float | None
    """US dollars, or None if a price is unknown."""


def estimate(store: Store, evaluation: str, *, stronger: bool = False) -> Estimate:
    """Estimate the cost of tuning on an evaluation's rows. Nothing is run."""
    found = find_evaluation(store, evaluation)
    rows = found.total // (found.options.get("repeats") or 1)
    sampled = list(read_rows(store, found.id, limit=_SAMPLED_ROWS))
    runs = [[call for call in store.calls(row.run) if call.step] for row in sampled]
    calls = [call for run in runs for call in run if call.kind == "model"]
    passes = float(rows)
    if any(map(is_declared, calls)):
        # Each candidate runs on some rows and the best on all, with prompts about twice as long.
        candidates = len(EXAMPLE_COUNTS) + 2 * stronger
        longer = candidates * min(rows / 2, MAX_TRIED_ROWS) + rows
    else:
        longer = 0
    if any(call.choices for run in runs for call in run[:-1]):
        passes += rows * (1 + MAX_PAID / 4)  # Another choice leads to other calls.
    tokens = sum((call.input_tokens or 0) + (call.output_tokens or 0) for call in calls)
    priced = all(call.cost is not None for call in calls)
    share = (passes + 2 * longer) / max(1, len(runs))
    cost = share * sum(call.cost or 0 for call in calls) if priced else None
    count = len(calls) * (passes + longer) / max(1, len(runs))
    return Estimate(rows, round(count), round(share * tokens), cost)
