"""Plain data as JSON text."""

import hashlib
import json

import msgspec

from ice._values._marks import Plain

_encode = msgspec.json.Encoder().encode

loads = json.loads


def dumps(value: Plain) -> str:
    """Return compact JSON."""
    try:
        return _encode(value).decode()
    except UnicodeEncodeError:  # A lone surrogate has no UTF-8 form, but JSON can escape it.
        return json.dumps(value, separators=(",", ":"))


def as_text(value: Plain) -> str:
    """Return a string as it is, None as nothing, and anything else as JSON."""
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def digest(*values: Plain) -> str:
    """Return a hash that is the same in every process and release: stored keys depend on it."""
    return hashlib.blake2b(json.dumps(values).encode(), digest_size=16).hexdigest()
