"""What `classify` returns, and how a model's weights become it."""

from collections.abc import Iterable, Mapping, Sequence
from types import GenericAlias
from typing import Any, get_args

from typing_extensions import TypeVar

from ice._models import Scores
from ice._text import shorten
from ice._values import Plain
from ice.errors import ModelError, UsageError

LOW_COVERAGE = 0.1


K = TypeVar("K", default=str)
V = TypeVar("V")


class Probabilities(dict[K, float]):
    """A probability for each choice, as given and in order. They sum to 1."""

    def __init__(
        self,
        probabilities: Mapping[K, float],
        *,
        method: str,
        coverage: float | None = None,
        unseen: Iterable[K] = (),
        unsure: bool = False,
    ) -> None:
        super().__init__(probabilities)
        self.method = method
        """How they were found, such as `exact`, `top_logprobs`, `sampled`, `human` or `forced`."""
        self.coverage = coverage
        """The probability that fell on the choices before normalising, where it is known."""
        self.unseen = tuple(unseen)
        """Choices that the method could not see. Their 0 is unknown, not measured."""
        self.unsure = unsure
        """Whether the best choice falls under a tuning's threshold for declining."""

    @property
    def best(self) -> K:
        """The most probable choice; of equals, the first."""
        return max(self, key=self.__getitem__)

    def renamed(self, names: Mapping[K, V]) -> "Probabilities[V]":
        """Return the same probabilities under other keys."""
        return Probabilities(
            {names[choice]: probability for choice, probability in self.items()},
            method=self.method,
            coverage=self.coverage,
            unseen=[names[choice] for choice in self.unseen],
            unsure=self.unsure,
        )

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
        """Let a step return it, and a fork give that step weights by choice."""
        from pydantic_core import core_schema

        def forced(weights: dict[Any, float]) -> "Probabilities[Any]":
            if not (total := sum(weights.values())) > 0 or min(weights.values()) < 0:
                raise ValueError("give a weight from 0 up for each choice")
            return Probabilities({key: weights[key] / total for key in weights}, method="forced")

        plain = GenericAlias(dict, (next(iter(get_args(source)), str), float))
        return core_schema.no_info_after_validator_function(forced, handler.generate_schema(plain))


def from_stored(result: Plain) -> Probabilities:
    details = {name: result[name] for name in ("method", "coverage", "unseen")}
    return Probabilities(result["probabilities"], **details, unsure=result.get("unsure", False))


def check_choices(choices: Sequence[str]) -> list[str]:
    """Refuse choices that could not be told apart."""
    if isinstance(choices, str) or not choices:
        raise UsageError('classify needs a sequence of choices, such as (" Yes", " No").')
    seen = set()
    for choice in choices:
        if not isinstance(choice, str) or not choice.strip():
            raise UsageError(f"Each choice must be some text, but one is {choice!r}.")
        if choice.strip() in seen:
            raise UsageError(f"The choice {choice.strip()!r} is given twice. Remove one.")
        seen.add(choice.strip())
    return list(map(str, choices))


def normalise(choices: Sequence[str], scores: Scores) -> dict[str, Plain]:
    """Return the stored result of a `classify` call."""
    total = sum(weight or 0.0 for weight in scores.weights)
    if not total > 0:
        raise ModelError(
            f"{scores.usage.model} gave no probability to any of {shorten(repr(choices), 200)}."
            " End the prompt where a choice would naturally come next."
        )
    weights = dict(zip(choices, scores.weights, strict=True))
    return {
        "probabilities": {choice: (weight or 0.0) / total for choice, weight in weights.items()},
        "method": scores.method,
        "coverage": scores.coverage,
        "unseen": [choice for choice, weight in weights.items() if weight is None],
        "explanation": None,
    }


def coverage_warning(coverage: float | None) -> str | None:
    """Say so when the model would rather have written something else."""
    if coverage is None or coverage >= LOW_COVERAGE:
        return None
    return f"Only {coverage:.1%} of the model's probability fell on the choices."
