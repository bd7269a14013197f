"""The exact probability of whole choices, from a model that can be asked about any token.

A choice's probability is that of its tokens, times the chance that its last word ends there:
"1" is not the start of "12". Spaces at the join are ignored, so a choice is scored both with and
without one. Prompt and choice are tokenised together, since a token can span the join.

The choices' tokens make a tree, and each node costs a step of the model. The likeliest node is
read first, until all that is unread could not move a probability by more than `TOLERANCE`.
"""

import heapq
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias

from ice._async import together
from ice.errors import ModelError

Tokens: TypeAlias = tuple[int, ...]

TOLERANCE = 0.002
FEW_CHOICES = 8
"""Up to this many are all measured, however unlikely: calibration needs the small numbers too."""

_TAIL_CHARACTERS = 100


@dataclass(frozen=True)
class Token:
    text: str
    logprob: float


class TokenModel(Protocol):
    @property
    def branches(self) -> int:
        """How many nodes it can usefully be asked about at once."""

    async def tokenize(self, texts: Sequence[str]) -> list[Tokens]:
        """Return the tokens of each piece of text, with nothing added at its start."""

    async def next_tokens(self, context: Tokens, wanted: Tokens) -> Mapping[int, Token]:
        """Return the likeliest tokens after `context`, and the first of `wanted` in any case."""


@dataclass(frozen=True)
class ExactScores:
    weights: list[float | None]
    """None for a choice that was too unlikely to be measured to its end."""
    coverage: float | None
    prompt_tokens: int
    choice_tokens: int


async def score_exactly(
    model: TokenModel, tokens: Tokens, prompt: str, choices: Sequence[str]
) -> ExactScores:
    """Weigh each choice as the continuation of `prompt`.

    `tokens` are the prompt's, less any spaces at its end. After a chat template, `prompt` is empty.
    """
    context, paths = await _spell(model, tokens, prompt, choices)
    if not context:
        raise ModelError("The prompt is too short to score choices after. Add a few words to it.")
    search = _Search(model, context, paths)
    await search.run(every_choice=len(choices) <= FEW_CHOICES)

    scale, shares = search.shares()
    weights = list(map(_by_choice(shares).get, range(len(choices))))
    # Where a token spans the join, the weights include part of the prompt's own probability.
    coverage = min(sum(shares.values()) * math.exp(scale), 1.0) if context == tokens else None
    return ExactScores(weights, coverage, len(tokens), search.steps)


def continues_word(before: str, after: str) -> bool:
    """Say whether `after` makes the last word of `before` longer, in a script that has spaces."""
    edges = before[-1:] + after[:1]
    return len(edges) == 2 and all(char.isdigit() or char.lower() != char.upper() for char in edges)


def shared_length(first: Tokens, second: Tokens) -> int:
    """Count the tokens that both start with."""
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(first), len(second)))


@dataclass(eq=False)
class _Path:
    """One spelling of a choice, and the log-probability of as much of it as has been read."""

    choice: int
    tokens: Tokens
    last_letter: str
    read: int = 0
    logprob: float = 0.0
    finished: bool = False


def _by_choice(shares: Mapping[_Path, float]) -> dict[int, float]:
    totals: dict[int, float] = {}
    for path, share in shares.items():
        totals[path.choice] = totals.get(path.choice, 0.0) + share
    return totals


async def _spell(
    model: TokenModel, tokens: Tokens, prompt: str, choices: Sequence[str]
) -> tuple[Tokens, list[_Path]]:
    """Return the tokens that all spellings start with, and what follows in each."""
    stem = prompt.rstrip(" ")
    # A choice can change only the prompt's last few tokens, and a space always starts a token.
    tail = stem[max(stem.rfind(" ", 0, -_TAIL_CHARACTERS), 0) :]
    texts = [f"{tail}{space}{choice.lstrip(' ')}" for choice in choices for space in (" ", "")]
    alone, *spelt = await model.tokenize([tail, *texts])

    spellings: list[tuple[int, Tokens]] = []
    for index, choice in enumerate(choices):
        spaced, joined = spelt[2 * index : 2 * index + 2]
        has_space = stem != prompt or choice.startswith(" ")
        written, other = (spaced, joined) if has_space else (joined, spaced)
        spellings.append((index, written))
        if other != written and other[: len(alone)] == alone:
            spellings.append((index, other))
    kept = min(shared_length(alone, spelling[:-1]) for _, spelling in spellings)
    paths = [_Path(index, spelling[kept:], choices[index][-1]) for index, spelling in spellings]
    return tokens[: len(tokens) - (len(alone) - kept)], paths


class _Search:
    def __init__(self, model: TokenModel, context: Tokens, paths: list[_Path]) -> None:
        self._model = model
        self._context = context
        self._paths = paths
        self._nodes: dict[Tokens, dict[int, Token]] = {}
        self._unlisted: dict[Tokens, float] = {}  # The most that a token not in a node can have.
        self.steps = 0

    async def run(self, every_choice: bool) -> None:
        while wanted := self._worth_reading(every_choice):
            await together(map(self._read, wanted))
            for path in self._paths:
                self._advance(path)

    def shares(self) -> tuple[float, dict[_Path, float]]:
        """Return the best log-probability, and each finished path's probability relative to it."""
        finished = {path.tokens: path for path in self._paths if path.finished}
        # Relative, because the probability of a long choice can underflow.
        scale = max((path.logprob for path in finished.values()), default=-math.inf)
        shares = {path: math.exp(path.logprob - scale) for path in self._paths if path.finished}
        for path in sorted(shares, key=lambda path: len(path.tokens), reverse=True):
            # "No" must not also collect "No way". "10" has already left "1", as a longer word.
            for length in range(1, len(path.tokens)):
                if shorter := finished.get(path.tokens[:length]):
                    after = self._nodes[shorter.tokens][path.tokens[length]].text
                    if not continues_word(shorter.last_letter, after):
                        shares[shorter] = max(shares[shorter] - shares[path], 0.0)
        return scale, shares

    def _worth_reading(self, every_choice: bool) -> list[_Path]:
        """Return the likeliest paths that still matter, one for each branch."""
        scale, shares = self.shares()
        unfinished = [path for path in self._paths if not path.finished]
        branches = self._branches(unfinished)
        # Capped, since a branch may be far likelier than anything finished.
        bounds = [math.exp(min(self._bound(path) - scale, 0.0)) for path in branches]
        # What is left out has its own probability wrong, by up to two spellings' worth, and raises
        # every other in proportion: the likeliest most.
        totals = _by_choice(shares)
        total = sum(shares.values())
        each = TOLERANCE * total / 2
        in_all = TOLERANCE * total**2 / max(totals.values(), default=1.0)
        while branches and bounds[-1] <= min(each, in_all):
            in_all -= bounds.pop()
            branches.pop()
        if every_choice and not branches:
            branches = self._branches(path for path in unfinished if path.choice not in totals)
        return branches[: self._model.branches]

    def _branches(self, paths: Iterable[_Path]) -> list[_Path]:
        """Keep one of the paths that wait for the same reading, and put the likeliest first."""
        waiting: dict[tuple[Tokens, bool], _Path] = {}
        for path in paths:
            known = path.tokens[: path.read] in self._nodes
            waiting.setdefault((path.tokens[: path.read + known], known), path)
        return sorted(waiting.values(), key=self._bound, reverse=True)

    def _bound(self, path: _Path) -> float:
        return path.logprob + self._unlisted.get(path.tokens[: path.read], 0.0)

    async def _read(self, path: _Path) -> None:
        start, rest = path.tokens[: path.read], path.tokens[path.read :]
        self.steps += 1
        found = await self._model.next_tokens(self._context + start, rest)
        if not found or (rest and rest[0] not in found):
            raise ModelError("The model gave no probability for a token that it was asked about.")
        self._nodes.setdefault(start, {}).update(found)
        # The last may be the one that was asked for, and not among the likeliest.
        self._unlisted[start] = heapq.nsmallest(2, (token.logprob for token in found.values()))[-1]

    def _advance(self, path: _Path) -> None:
        while not path.finished:
            node = self._nodes.get(path.tokens[: path.read])
            if path.read < len(path.tokens):
                if node is None or (token := node.get(path.tokens[path.read])) is None:
                    return
                path.logprob += token.logprob
                path.read += 1
            elif not continues_word(path.last_letter, path.last_letter):
                path.finished = True
            elif node is None:
                return
            else:
                longer = (t for t in node.values() if continues_word(path.last_letter, t.text))
                going_on = sum(math.exp(token.logprob) for token in longer)
                path.logprob += math.log(max(1 - going_on, 1e-6))  # Rounding can take it past 1.
                path.finished = True
