"""What a hosted model is taken to be able to do."""

from typing import Any

import msgspec

from ice._models import load_model
from ice.agents._names import resolve
from ice.errors import UsageError


def profile(model: str | None = None) -> dict[str, Any]:
    """Return a hosted model's profile, with what has been learnt so far, as `ICE_PROFILES` has it.

    It makes no request. By default, the model is the one in the settings.
    """
    name = resolve(model)[1]
    if (found := getattr(load_model(name), "profile", None)) is None:
        raise UsageError(f"{name} has no profile. Name a hosted model, such as openai:gpt-6-luna.")
    return {**msgspec.to_builtins(found), "refused": sorted(found.refused)}
