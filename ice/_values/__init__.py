"""Turning Python values into the plain data that a trace holds, without their secrets."""

from ice._values._annotations import annotation, resolve_annotation
from ice._values._answer import UNKNOWN, Answer
from ice._values._capture import capture, capture_sized
from ice._values._errors import capture_error
from ice._values._interpolations import Span, interpolations
from ice._values._json import as_text, digest, dumps, loads
from ice._values._marks import MARK, MASK, Mark, Plain, is_whole, mark, restore
from ice._values._secrets import Secrets, known_keys, redact, scrub, without_secrets

__all__ = [
    "MARK",
    "MASK",
    "UNKNOWN",
    "Answer",
    "Mark",
    "Plain",
    "Secrets",
    "Span",
    "annotation",
    "as_text",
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
    "resolve_annotation",
    "restore",
    "scrub",
    "without_secrets",
]
