"""A user's facts about models: JSON by model name, in a variable or in the file that it names."""

import functools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from ice import settings
from ice.errors import UsageError

T = TypeVar("T")


def look_up(
    setting: str, model: str, parse: Callable[[dict[str, Any]], T], example: str
) -> T | None:
    """Return the entry for `provider:name`, or else for the name alone."""
    if (source := settings.variable(setting)) is None:
        return None
    try:
        data = source.encode() if source.startswith("{") else Path(source).expanduser().read_bytes()
        table: dict[str, T] = _table(data, parse)
    except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
        raise UsageError(
            f"{setting} cannot be read ({type(error).__name__}: {error}). Give JSON, or a JSON"
            f" file, such as {example}.",
            fatal=True,
        ) from None
    return table.get(model.lower()) or table.get(model.lower().partition(":")[2])


@functools.lru_cache(maxsize=4)
def _table(data: bytes, parse: Callable[[dict[str, Any]], T]) -> dict[str, T]:
    return {
        model.strip().lower(): parse({name.strip().lower(): fact for name, fact in facts.items()})
        for model, facts in json.loads(data).items()
    }
