"""What tokens cost: from the user's table, or from the `genai-prices` package."""

import asyncio
import contextlib
import functools
import importlib
import math
from typing import Any

from ice._async import in_daemon_thread, loop_local
from ice._models._tables import look_up

_EXAMPLE = '{"openai:my-model": {"input": 0.1, "output": 0.5}}, in US dollars for a million tokens'


def own_price(model: str) -> tuple[float, float] | None:
    """Return dollars for a million tokens in and out, if `ICE_PRICES` has `provider:name`."""
    return look_up("ICE_PRICES", model, _price, _EXAMPLE)


async def listed_cost(provider: str, model: str, tokens: dict[str, int]) -> float | None:
    """Return a call's cost at the maker's list price, or None if the package has none."""

    def load() -> asyncio.Task[object]:  # It is slow enough to keep off the event loop.
        work = functools.partial(importlib.import_module, "genai_prices.data")
        return asyncio.create_task(in_daemon_thread(work))

    await asyncio.shield(loop_local(listed_cost, load))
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


def _price(given: dict[str, Any]) -> tuple[float, float]:
    pair = float(given["input"]), float(given["output"])
    if not all(0 <= price < math.inf for price in pair):
        raise ValueError(f"the price {pair} is out of range")
    return pair
