"""Weigh choices from one reply and the few likeliest tokens at each of its positions.

Later positions say nothing about branches that were not taken. So an alternative token counts
only if it completes a choice, or completes a whole word that begins just one; the start of a word
proves nothing. Case, and spaces and quotes around a choice, are ignored.
"""

import itertools
import math
from collections.abc import Sequence

from ice._models._exact import continues_word
from ice._models._protocol import Position
from ice._models._text import THOUGHT

_WRAPPING = " \t\r\n\"'`*"
_WORTH_ASKING_AGAIN = math.log(0.01)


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


def from_answer(reply: Sequence[Position], answer: str) -> Sequence[Position]:
    """Drop the positions before `answer`: thinking, or an echo of the prompt."""
    written = b"".join(position.token for position in reply)
    wanted = answer.strip().encode()
    thinking, tag, _ = written.partition(THOUGHT.encode())
    # The last occurrence, since thinking may hold the same words. But a reply with nothing before
    # it starts at 0, whatever closing token follows.
    plain = written.strip() == wanted or written.partition(b"<")[0].strip() == wanted
    start = 0 if plain else written.rfind(wanted, len(thinking + tag) if tag else 0)
    if start < 0:  # Tokens can be spelt otherwise than the text, as parts of a character are.
        start = 0 if written and not tag and wanted.startswith(written.lstrip()[:1]) else -1
    ends = itertools.accumulate(len(position.token) for position in reply)
    kept = [position for position, end in zip(reply, ends, strict=True) if end > start]
    return kept if wanted and start >= 0 else ()


def hides_a_choice(
    reply: Sequence[Position], choices: Sequence[str], weights: Sequence[float | None]
) -> bool:
    """Say whether a likely token that was not taken is the start of an unseen choice's word."""
    unseen = [c.strip().casefold() for c, w in zip(choices, weights, strict=True) if w is None]
    starts = (
        token.decode(errors="ignore").lstrip(_WRAPPING).casefold()
        for position in reply[:1]
        for token, logprob in position.top.items()
        if token != position.token and logprob > _WORTH_ASKING_AGAIN
    )
    return any(start and choice.startswith(start) for start in starts for choice in unseen)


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
