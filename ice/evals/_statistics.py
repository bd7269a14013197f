"""Intervals and p-values. One observation is one row: the mean of its repeats."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable

import msgspec

_Z = 1.959963984540054  # For 95%.
_EXACT_WORK = 500_000


class Interval(msgspec.Struct, frozen=True):
    """A mean over `n` rows, with its 95% interval."""

    mean: float
    low: float
    high: float
    n: int

    def __str__(self) -> str:
        return f"{self.mean:.1%} [{self.low:.1%}, {self.high:.1%}]"


def score_interval(scores: Iterable[float]) -> Interval | None:
    """Return Wilson's interval for scores from 0 to 1, or None if there are none.

    Partial scores vary less than right-or-wrong ones of the same mean, so they count as more
    rows. Their variance is drawn towards the largest possible, which keeps a few rows that happen
    to agree from giving a narrow interval.
    """
    n, total, squares = _sums(scores)
    if not n:
        return None
    mean = total / n
    largest = mean * (1 - mean)
    variance = (squares - n * mean**2 + _Z**2 * largest) / (n + _Z**2)
    weight = _Z**2 / n * (variance / largest if largest > 1e-12 else 1)
    centre = (mean + weight / 2) / (1 + weight)
    half = math.sqrt(weight * largest + weight**2 / 4) / (1 + weight)
    return Interval(mean, max(0.0, min(centre - half, mean)), min(1.0, max(centre + half, mean)), n)


def difference_interval(differences: Iterable[float]) -> Interval:
    """Return Bonett and Price's interval for paired differences, each from -1 to 1.

    It adds one row fixed and one broken, so that it has a width even where nothing changed.
    """
    n, total, squares = _sums(differences)
    mean, centre = total / n, total / (n + 2)
    half = _Z * math.sqrt(((squares + 2) / (n + 2) - centre**2) / (n + 2))
    return Interval(mean, max(-1.0, centre - half), min(1.0, centre + half), n)


def p_value(differences: Iterable[float]) -> float:
    """Return the two-sided chance of so large a sum, were each difference's sign a coin's toss.

    For right-or-wrong scores this is McNemar's exact test. Where the differences take too many
    sizes to count every case, it is the normal approximation.
    """
    changed = [difference for difference in differences if abs(difference) > 1e-9]
    observed = abs(math.fsum(changed))
    chances = {0.0: 1.0}
    for size, count in Counter(round(abs(each), 12) for each in changed).items():
        if len(chances) * count > _EXACT_WORK:
            return math.erfc(observed / math.sqrt(2 * _sums(changed)[2]))
        tosses = [(size * (2 * heads - count), _chance(heads, count)) for heads in range(count + 1)]
        spread: defaultdict[float, float] = defaultdict(float)
        for total, chance in chances.items():
            for step, step_chance in tosses:
                spread[round(total + step, 12)] += chance * step_chance
        chances = spread
    tail = math.fsum(chance for total, chance in chances.items() if abs(total) > observed - 1e-7)
    return min(1.0, tail / math.fsum(chances.values()))


def _chance(heads: int, tosses: int) -> float:
    ways = math.lgamma(tosses + 1) - math.lgamma(heads + 1) - math.lgamma(tosses - heads + 1)
    return math.exp(ways - tosses * math.log(2))


def _sums(values: Iterable[float]) -> tuple[int, float, float]:
    n, total, squares = 0, 0.0, 0.0
    for value in values:
        n, total, squares = n + 1, total + value, squares + value * value
    return n, total, squares
