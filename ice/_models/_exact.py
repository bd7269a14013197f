"""The exact probability of whole choices, from a model that can be asked about any token.

A choice's probability is that of its tokens, times the chance that its last word ends there:
"1" is not the start of "12". Spaces at the join are ignored, so a choice is scored both with and
without one. Prompt and choice are tokenised together, since a token can span the join.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias

from ice.errors import ModelError

Tokens: TypeAlias = tuple[int, ...]

# A spelling this far below the choice's other one, in log-probability, cannot change the result.
_NEGLIGIBLE = math.log(1e-3)


@dataclass(frozen=True)
class Token:
    text: str
    logprob: float


class TokenModel(Protocol):
    def tokenize(self, text: str) -> Tokens:
        """Return the tokens of a whole prompt."""

    def next_tokens(self, context: Tokens, wanted: int | None) -> Mapping[int, Token]:
        """Return the likeliest tokens after `context`, and `wanted` however unlikely it is."""


@dataclass(frozen=True)
class ExactScores:
    weights: list[float]
    coverage: float | None
    prompt_tokens: int
    choice_tokens: int


def score_exactly(model: TokenModel, prompt: str, choices: Sequence[str]) -> ExactScores:
    """Weigh each choice as the continuation of `prompt`."""
    stem = prompt.rstrip(" ")
    prompt_tokens = model.tokenize(stem)
    spellings = [_spellings(model, prompt, prompt_tokens, choice) for choice in choices]
    paths = [path for paths in spellings for path in paths]
    start = min(_shared(prompt_tokens, path) for path in paths)
    if start == 0:
        raise ModelError("The prompt is too short to score choices after. Add a few words to it.")

    tree = _Tree(model, start)
    logprobs: dict[Tokens, float] = {}
    for choice, alternatives in zip(choices, spellings, strict=True):
        best = -math.inf
        for path in sorted(alternatives, key=tree.first_step, reverse=True):
            logprobs[path] = tree.logprob(path, choice[-1], floor=best + _NEGLIGIBLE)
            best = max(best, logprobs[path])

    # Relative to the best, because the probability of a long choice can underflow.
    scale = max(logprobs.values())
    weights = {path: math.exp(logprob - scale) for path, logprob in logprobs.items()}
    for path in sorted(weights, key=len, reverse=True):
        # "No" must not also collect "No way". "10" has already left "1", as a longer word.
        longer = [other for other in weights if other != path and other[: len(path)] == path]
        taken = sum(weights[other] for other in longer if tree.starts_word(other, len(path)))
        weights[path] = max(weights[path] - taken, 0.0)

    totals = [sum(weights[path] for path in alternatives) for alternatives in spellings]
    # Where a token spans the join, the weights include part of the prompt's own probability.
    coverage = min(sum(totals) * math.exp(scale), 1.0) if start == len(prompt_tokens) else None
    return ExactScores(totals, coverage, len(prompt_tokens), tree.steps)


def continues_word(before: str, after: str) -> bool:
    """Say whether `after` makes the last word of `before` longer, in a script that has spaces."""
    edges = before[-1:] + after[:1]
    return len(edges) == 2 and all(char.isdigit() or char.lower() != char.upper() for char in edges)


def _spellings(model: TokenModel, prompt: str, prompt_tokens: Tokens, choice: str) -> list[Tokens]:
    stem, text = prompt.rstrip(" "), choice.lstrip(" ")
    spaced, joined = model.tokenize(f"{stem} {text}"), model.tokenize(stem + text)
    written, other = (spaced, joined) if (stem, text) != (prompt, choice) else (joined, spaced)
    rewrites_prompt = other[: len(prompt_tokens)] != prompt_tokens
    return [written] if rewrites_prompt or other == written else [written, other]


def _shared(first: Tokens, second: Tokens) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(first), len(second) - 1))


class _Tree:
    """The model's predictions along each path, asked for once where paths share a start."""

    def __init__(self, model: TokenModel, start: int) -> None:
        self._model = model
        self._start = start
        self._nodes: dict[Tokens, dict[int, Token]] = {}
        self._last_letters: dict[Tokens, str] = {}
        self.steps = 0

    def first_step(self, path: Tokens) -> float:
        return self._token(path, self._start).logprob

    def logprob(self, path: Tokens, last_letter: str, floor: float) -> float:
        total = 0.0
        for position in range(self._start, len(path)):
            total += self._token(path, position).logprob
            if total < floor:
                return -math.inf
        self._last_letters[path] = last_letter
        if not continues_word(last_letter, last_letter):
            return total
        going_on = sum(
            math.exp(token.logprob)
            for token in self._node(path, None).values()
            if continues_word(last_letter, token.text)
        )
        return total + math.log(max(1 - going_on, 1e-6))  # Rounding can take the sum past 1.

    def starts_word(self, path: Tokens, position: int) -> bool:
        if path not in self._last_letters or path[:position] not in self._last_letters:
            return False
        text = self._token(path, position).text
        return not continues_word(self._last_letters[path[:position]], text)

    def _token(self, path: Tokens, position: int) -> Token:
        return self._node(path[:position], path[position])[path[position]]

    def _node(self, context: Tokens, wanted: int | None) -> dict[int, Token]:
        node = self._nodes.setdefault(context[self._start :], {})
        if not node or (wanted is not None and wanted not in node):
            self.steps += 1
            node.update(self._model.next_tokens(context, wanted))
        return node
