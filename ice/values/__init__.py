"""Turning Python values into the plain data that a trace holds, without their secrets."""

from ice.values._capture import capture, capture_sized
from ice.values._errors import capture_error
from ice.values._interpolations import Span, interpolations
from ice.values._json import digest, dumps, loads
from ice.values._marks import MARK, Mark, Plain, is_whole, mark, restore
from ice.values._secrets import known_keys, redact, scrub, without_secrets

__all__ = [
    "MARK",
    "Mark",
    "Plain",
    "Span",
    "capture",
    "capture_error",
    "capture_sized",
    "digest",
    "dumps",
    "interpolations",
    "is_whole",
    "known_keys",
    "loads",
    "mark",
    "redact",
    "restore",
    "scrub",
    "without_secrets",
]
