"""Turning Python values into the plain data that a trace holds."""

from ice.values._capture import MARK, Plain, capture, capture_error
from ice.values._interpolations import Span, interpolations
from ice.values._json import digest, dumps, loads

__all__ = [
    "MARK",
    "Plain",
    "Span",
    "capture",
    "capture_error",
    "digest",
    "dumps",
    "interpolations",
    "loads",
]
