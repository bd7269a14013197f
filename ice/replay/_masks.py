"""Serve a result that lost a secret when it was stored, rather than repeat what made it."""

import re

from ice._values import MARK, MASK, Plain, digest, dumps, without_secrets
from ice.store import Call

_STAND_IN = f"{MASK}]"
_MASKS = re.compile(rf"{re.escape(MASK)}\**\]")


def with_stand_ins(value: Plain) -> Plain:
    """Put one and the same text in the place of each secret."""
    if isinstance(value, str):
        return _MASKS.sub(_STAND_IN, value)
    if isinstance(value, list):
        return [with_stand_ins(item) for item in value]
    if not isinstance(value, dict):
        return value
    if value.get(MARK) == "secret":
        return _STAND_IN
    return {key: with_stand_ins(item) for key, item in value.items()}


def is_only_a_secret(value: Plain) -> bool:
    """Say whether a result is a bare key, or a header's value such as `Bearer KEY`."""
    return isinstance(value, str) and bool(re.fullmatch(rf"(\w+ )?{_MASKS.pattern}", value))


def holds_a_mask(call: Call) -> bool:
    return MASK in dumps(call.args)


def masked_request(call: Call) -> str:
    """Return what a request that holds a stand-in shares with the one that held the secret."""
    return digest(call.kind, call.name, with_stand_ins(without_secrets(call.args)))
