"""Weigh choices from one reply and the few likeliest tokens at each of its positions.

Later positions say nothing about branches that were not taken. So an alternative token counts
only if it completes a choice, or completes a whole word that begins just one; the start of a word
proves nothing. Case, and spaces and quotes around a choice, are ignored.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ice.models._exact import continues_word

_WRAPPING = " \t\r\n\"'`*"


@dataclass(frozen=True)
class Position:
    """The token that the model wrote, and the log-probabilities of the likeliest ones there."""

    token: bytes
    top: Mapping[bytes, float]


def weigh(reply: Sequence[Position], choices: Sequence[str]) -> list[float | None]:
    """Return the probability seen for each choice, or None where none was seen."""
    fold = len({choice.strip().casefold() for choice in choices}) == len(choices)
    targets = [choice.strip().casefold() if fold else choice.strip() for choice in choices]
    wrapping = "".join(set(_WRAPPING) - {target[0] for target in targets})
    weights: list[float | None] = [None] * len(choices)

    def clean(data: bytes) -> str:
        text = data.decode(errors="ignore")
        return (text.casefold() if fold else text).lstrip(wrapping)

    def credit(index: int | None, probability: float) -> None:
        if index is not None and probability > 0:
            weights[index] = (weights[index] or 0.0) + probability

    written, reach = b"", 1.0
    for position in reply:
        for token, logprob in position.top.items():
            if token != position.token:
                text = clean(written + token)
                index = _finished(text, targets)
                credit(_begun(text, targets) if index is None else index, reach * math.exp(logprob))
        written += position.token
        reach *= math.exp(position.top.get(position.token, -math.inf))
        text = clean(written)
        if not any(target.startswith(text) for target in targets):
            break
    credit(_finished(clean(written), targets), reach)
    return weights


def _finished(text: str, targets: Sequence[str]) -> int | None:
    """Find the longest choice that `text` starts with, as whole words."""
    found = [
        index
        for index, target in enumerate(targets)
        if text.startswith(target) and not continues_word(target, text[len(target) :])
    ]
    return max(found, key=lambda index: len(targets[index]), default=None)


def _begun(text: str, targets: Sequence[str]) -> int | None:
    """Find the one choice whose first words are `text`."""
    found = [index for index, target in enumerate(targets) if text and target.startswith(text)]
    if len(found) == 1 and not continues_word(text, targets[found[0]][len(text) :]):
        return found[0]
    return None
