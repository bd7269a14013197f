"""From a generative function's Python values to the plain data of its task, and back."""

import enum
import inspect
import types
import typing
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias

from ice._values import Plain
from ice.agents import Example, Probabilities, choice_name
from ice.errors import UsageError
from ice.search import Hit
from ice.tools._signature import to_plain

Choices: TypeAlias = Sequence[str] | Mapping[str, str]
"""The choices, or each with its description."""


def shown(value: object) -> Plain:
    """Return an input as a model sees it. A passage's place and score would only cost tokens."""
    if isinstance(value, Hit):
        return f"{value.title}: {value.text}" if value.title else value.text
    if isinstance(value, (list, tuple)):
        return list(map(shown, value))
    return to_plain(value)


def wants_probabilities(kind: Any) -> bool:
    return (typing.get_origin(kind) or kind) is Probabilities


def values_of(kind: Any, given: Choices | None, step: str) -> dict[str, Any]:
    """Return the values of a closed result by the words that choose them. An open one has none."""
    inner = next(iter(typing.get_args(kind)), str) if wants_probabilities(kind) else kind
    values = _members(inner) if given is None else list(given)
    if isinstance(given, str) or (not values and (given is not None or wants_probabilities(kind))):
        raise UsageError(
            f"{step} has no choices. Return a Literal, an enum or bool, or give it a list with"
            f" {step}.using(choices=[...])."
        )
    named = {choice_name(value): value for value in values}
    if len(named) < len(values) or "" in named:
        raise UsageError(f"Each choice of {step} must be a different word, but they are {values}.")
    return named


def _members(kind: Any) -> list[Any]:
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if origin is Literal:
        return list(parts)
    if origin in (typing.Union, types.UnionType):
        groups = [[None] if part is types.NoneType else _members(part) for part in parts]
        return [value for group in groups for value in group] if all(groups) else []
    if kind is bool:
        return [True, False]
    return list(kind) if inspect.isclass(kind) and issubclass(kind, enum.Enum) else []


def plain_examples(
    examples: Iterable[Any], names: Sequence[str], closed: bool, step: str
) -> list[Example]:
    """Check pairs of inputs and result, and put the inputs in the parameters' order."""
    pairs = []
    for number, example in enumerate(examples, 1):
        match example:
            case (Mapping() as inputs, result) if inputs.keys() <= set(names):
                given = {name: shown(inputs[name]) for name in names if name in inputs}
                pairs.append((given, choice_name(result) if closed else to_plain(result)))
            case _:
                raise UsageError(
                    f"Example {number} of {step} must be a pair: a dict of its inputs"
                    f" ({', '.join(names)}), and the result for them."
                )
    return pairs
