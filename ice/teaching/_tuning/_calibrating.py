"""Fit a closed step's probabilities to its right results, and find where it should decline."""

import asyncio
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ice._values import as_text
from ice.agents import MAX_VOTERS, Calibration, Taught, Voters, embedders, log_of, voted_text

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

MIN_LESSONS = 4


async def calibrate(
    choices: Sequence[str], lessons: Sequence[tuple[Taught, Mapping[str, float]]]
) -> Calibration | None:
    """Weigh the model's probabilities, each choice, and a vote, given lessons with the model's."""
    import numpy as np

    if len(lessons) < MIN_LESSONS:
        return None
    ordered = sorted(lessons[:MAX_VOTERS], key=lambda pair: choices.index(pair[0].result))
    inputs = [taught.inputs for taught, _ in ordered]
    reads = [name for name in inputs[0] if len({as_text(each[name]) for each in inputs}) > 1]
    voters: dict[str, list[str]] = {choice: [] for choice in choices}
    for taught, _ in ordered:
        voters[taught.result].append(voted_text(taught.inputs, reads))
    logs = np.array([[log_of(odds[c]) for c in choices] for _, odds in ordered])
    right = np.array([choices.index(taught.result) for taught, _ in ordered])
    tried = [await Voters(voters, name).left_out() for name in embedders()]
    votes, embedder = max(tried, key=lambda each: (each[0].argmax(axis=1) == right).sum())
    # A model's taste for a choice shows in its mean, which takes no labels to find.
    taste = logs.mean(axis=0)
    trust, vote, *weights = await asyncio.to_thread(_fit, logs - taste, votes, right)
    shifted = np.array(weights) - trust * (taste - taste.mean())
    found = Calibration(
        trust=round(trust, 3), weights=dict(zip(choices, shifted.round(3).tolist(), strict=True))
    )
    if round(vote, 3) > 0:
        found.vote, found.embedder, found.reads = round(vote, 3), embedder, reads
        found.voters = voters
    return found


def _fit(
    logs: "NDArray[np.float64]", votes: "NDArray[np.float64]", right: "NDArray[np.int64]"
) -> list[float]:
    """Return the trust, the vote's weight and each choice's, by penalised logistic regression."""
    import numpy as np

    rows, count = logs.shape
    features = np.dstack([logs, votes, np.broadcast_to(np.eye(count), (rows, count, count))])
    prior = np.array([1.0, 0.0, *[0.0] * count])
    stiffness = np.array([0.5, 0.02, *[4.0] * count])
    marks = np.eye(count)[right]

    def loss(weights: "NDArray[np.float64]") -> tuple[float, "NDArray[np.float64]"]:
        scores = features @ weights
        scores -= np.logaddexp.reduce(scores, axis=1, keepdims=True)
        return stiffness @ (weights - prior) ** 2 / 2 - (scores * marks).sum(), np.exp(scores)

    def newton(free: "NDArray[np.bool_]") -> "NDArray[np.float64]":
        weights = np.zeros(count + 2)
        for _ in range(50):
            before, odds = loss(weights)
            slope = np.einsum("rc,rcf->f", odds - marks, features) + stiffness * (weights - prior)
            centred = features - np.einsum("rc,rcf->rf", odds, features)[:, None]
            spread = (centred * np.sqrt(odds)[..., None]).reshape(-1, count + 2)
            curve = spread.T @ spread + np.diag(stiffness)
            step = np.zeros(count + 2)
            step[free] = np.linalg.solve(curve[free][:, free], slope[free])
            while loss(weights - step)[0] > before and np.abs(step).max() > 1e-5:
                step /= 2
            weights -= step
            if np.abs(step).max() < 1e-4:
                break
        return weights

    free = np.ones(count + 2, bool)
    # Leaving an input out tilts its votes against its own choice, which must not be learnt from.
    if (weights := newton(free))[1] < 0:
        free[1] = False
        weights = newton(free)
    return [float(weight) for weight in weights]


def threshold(answers: Sequence[tuple[float, bool]], precision: float) -> float | None:
    """Return the least confidence above which answers can be trusted to have this precision.

    `answers` has a confidence, and whether it was right, for inputs that were not learnt from. A
    count of a few errors is too noisy alone, so their confidences must also promise half as many.
    """
    ordered = sorted(answers, reverse=True)
    found, errors, doubt = None, 0, 0.0
    for count, (confidence, right) in enumerate(ordered, 1):
        errors, doubt = errors + (not right), doubt + 1 - confidence
        tied = count < len(ordered) and ordered[count][0] == confidence
        if not tied and max(1, errors, 2 * doubt) <= (1 - precision) * count + 1e-9:
            found = confidence
    return found and math.floor(found * 1e4) / 1e4
