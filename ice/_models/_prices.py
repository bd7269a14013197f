"""How many tokens a reply took, and their cost: from the user's table, or from `genai-prices`."""

import asyncio
import functools
import importlib
import math
from typing import Any

from ice._async import in_daemon_thread, loop_local
from ice._models._tables import look_up

_EXAMPLE = '{"openai:my-model": {"input": 0.1, "output": 0.5}}, in US dollars for a million tokens'
_BYTES_IN_A_TOKEN = 4
_MOST = 10**9

_unlisted: set[tuple[str, str]] = set()
"""The package would search anew for each of these, which holds up the loop for a millisecond."""


def tokens_of(report: object) -> dict[str, int]:
    """Read a server's report of usage, in OpenAI's form or Anthropic's."""
    # Anthropic counts these beside the input, and OpenAI within it.
    read = count(report, "cache_read_input_tokens")
    written = count(report, "cache_creation_input_tokens")
    asked = count(report, "prompt_tokens") or count(report, "input_tokens") + read + written
    details = "prompt_tokens_details" if count(report, "prompt_tokens") else "input_tokens_details"
    return {
        "input_tokens": asked,
        "output_tokens": count(report, "completion_tokens") or count(report, "output_tokens"),
        "cache_read_tokens": count(report, details, "cached_tokens") or read,
        "cache_write_tokens": count(report, details, "cache_write_tokens") or written,
    }


def count(report: object, *path: str) -> int:
    """Read one count of tokens from a report: 0 if it is missing or makes no sense."""
    return int(_number(report, *path) or 0)


def estimate(value: object) -> int:
    """Guess at the tokens in some text, or in data that holds it."""
    return len(str(value).encode(errors="replace")) // _BYTES_IN_A_TOKEN + 1


def known_cost(model: str, tokens: dict[str, int], report: object) -> float | None:
    """Return a call's cost at the user's own price, or else what the server billed, if it says."""
    if price := own_price(model):
        return (tokens["input_tokens"] * price[0] + tokens["output_tokens"] * price[1]) / 1e6
    return _number(report, "cost")


async def listed_cost(provider: str, model: str, tokens: dict[str, int]) -> float | None:
    """Return a call's cost at the maker's list price, or None if the package has none."""
    if (provider, model) in _unlisted:
        return None
    load = functools.partial(importlib.import_module, "genai_prices.data")  # It is slow.
    await asyncio.shield(
        loop_local(listed_cost, lambda: asyncio.create_task(in_daemon_thread(load)))
    )
    from genai_prices import Usage, calc_price

    try:
        return float(calc_price(Usage(**tokens), model, provider_id=provider).total_price)
    except LookupError:
        _unlisted.add((provider, model))
        return None
    except ValueError:  # The counts contradict each other.
        return None


def own_price(model: str) -> tuple[float, float] | None:
    """Return dollars for a million tokens in and out, if `ICE_PRICES` has `provider:name`."""
    return look_up("ICE_PRICES", model, _price, _EXAMPLE)


def _price(given: dict[str, Any]) -> tuple[float, float]:
    pair = float(given["input"]), float(given["output"])
    if not all(0 <= price < math.inf for price in pair):
        raise ValueError(f"the price {pair} is out of range")
    return pair


def _number(report: object, *path: str) -> float | None:
    for name in path:
        report = report.get(name) if isinstance(report, dict) else None
    return float(report) if isinstance(report, (int, float)) and 0 <= report < _MOST else None
