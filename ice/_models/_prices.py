"""What tokens cost: from the user's table, or from the `genai-prices` package."""

import contextlib
import functools
import importlib
import json
import math
from pathlib import Path

from ice import settings
from ice._text import decode_text
from ice.errors import UsageError


def own_price(provider: str, model: str) -> tuple[float, float] | None:
    """Return dollars for a million tokens in and out, if `ICE_PRICES` has the model."""
    if (source := settings.variable("ICE_PRICES")) is None:
        return None
    try:
        text = source if source.startswith("{") else _decode(Path(source).expanduser().read_bytes())
        table = _table(text or "")
    except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
        raise UsageError(
            f"ICE_PRICES cannot be read ({type(error).__name__}: {error}). Give JSON, or a JSON"
            ' file, such as {"openai:my-model": {"input": 0.1, "output": 0.5}}, in US dollars for'
            " a million tokens.",
            fatal=True,
        ) from None
    return table.get(f"{provider}:{model}".lower()) or table.get(model.lower())


def load_listed_prices() -> None:
    """Import the package's table, which is slow enough to keep off the event loop."""
    importlib.import_module("genai_prices.data")


def listed_cost(provider: str, model: str, tokens: dict[str, int]) -> float | None:
    """Return a call's cost at the maker's list price, or None if the package has none."""
    from genai_prices import Usage, calc_price

    with contextlib.suppress(ValueError):
        if _is_listed(provider, model):
            return float(calc_price(Usage(**tokens), model, provider_id=provider).total_price)
    return None


@functools.cache
def _is_listed(provider: str, model: str) -> bool:
    # The package remembers a model that it finds, but searches anew for one that it lacks.
    from genai_prices import Usage, calc_price

    try:
        calc_price(Usage(), model, provider_id=provider)
    except LookupError:
        return False
    return True


_decode = functools.lru_cache(maxsize=1)(decode_text)


@functools.lru_cache(maxsize=1)
def _table(text: str) -> dict[str, tuple[float, float]]:
    table = {}
    for model, given in json.loads(text).items():
        prices = {name.strip().lower(): price for name, price in given.items()}
        pair = float(prices["input"]), float(prices["output"])
        if not all(0 <= price < math.inf for price in pair):
            raise ValueError(f"the price of {model} is out of range")
        table[model.strip().lower()] = pair
    return table
