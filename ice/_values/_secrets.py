"""Remove secrets: by the name of their field, and by the values of known keys."""

import functools
import os
import re
import threading

from ice import settings
from ice._values._marks import MARK, MASK, Mark, Plain, mark
from ice.errors import UsageError

MIN_KEY = 12
"""Shorter values are not looked for in text: some servers take `ollama` for a key."""
MAX_LEARNED = 100
LONG_TEXT = 100_000

# Whole words at the end of a name, so that `max_tokens` and `keyword` are not secrets.
_SURE = (
    r"(?:api|access|secret|private|auth|subscription)[_-]?key"
    r"|(?:api|access|auth|bearer|refresh)[_-]?token"
    r"|secret|password|passwd|passphrase|authorization|credentials?"
)
_SURE_NAME = re.compile(rf"(?:^|[_-])(?:{_SURE})$")
# A token may be a word from a model, so these count only when the value looks like a key.
_LIKELY_NAME = re.compile(r"(?:^|[_-])(?:token|cookie|auth)$")
_IN_URL = re.compile(
    rf"[?&](?:{_SURE})=([^\s&#\"'<>\\]{{12,}})"
    r"|://[^\s/:@\"]{0,99}:([^\s/@\"\\]{12,200})@",
    re.I,
)
_ASSIGNED = re.compile(
    rf"(?:{_SURE}|token)[\"']?(?:: ?str)? ?[=:] ?[\"']([^\s\"'{{}}]{{12,}})[\"']"
    r"|[?&](?:key|\w{0,20}token)=([^\s&#\"'<>{}]{12,})|Bearer ([\w.~+/=-]{12,})",
    re.I,
)

_lock = threading.Lock()
_configured: set[str] = set()
_learned: dict[str, None] = {}
_known: tuple[str, ...] = ()


def redact(value: Plain) -> Plain:
    """Return plain data without its secrets: the very same object if it has none."""
    known = known_keys()
    clean = without_secrets(value)
    # A key found under its name may also lie in a part that was already passed.
    return clean if known is _known else without_secrets(clean)


def known_keys(*, refresh: bool = True) -> tuple[str, ...]:
    """Look in the environment and `.env` again. The same tuple comes back until a key is added."""
    if not refresh:
        return _known
    try:
        variables = settings.variables()
    except (UsageError, OSError):  # A bad `.env`, which reading the settings reports.
        variables = dict(os.environ)
    found = [key or "" for name, key in variables.items() if _is_key_variable(name)]
    if keys := {key.strip() for key in found if len(key.strip()) >= MIN_KEY} - _configured:
        with _lock:
            _configured.update(keys)
            _publish()
    return _known


def without_secrets(value: Plain) -> Plain:
    """Like `redact`, for a caller with many values, who calls `known_keys` once for them all."""
    if isinstance(value, str):
        return (_masked if len(value) < LONG_TEXT else _masked_once)(value, _known) or value
    if isinstance(value, dict):
        return _clean_dict(value)
    if isinstance(value, (list, tuple)):
        if len(value) == 2 and type(value[0]) is type(value[1]) is str and _sensitivity(value[0]):
            _learn(value[1].removeprefix("Bearer "))  # Headers often come as pairs.
        items = [without_secrets(item) for item in value]
        for new, old in zip(items, value, strict=False):
            if new is not old:
                return items
    return value


def scrub(text: str) -> str:
    """Redact source, a `repr` or an error, where a key stands as `api_key="..."`."""
    return str(without_secrets(_ASSIGNED.sub(_mask_group, text)))


def _masked(text: str, keys: tuple[str, ...]) -> str | None:
    """Return the text with its secrets masked, or None if it has none."""
    masked = text
    for key in keys:
        if key in masked:
            masked = masked.replace(key, _mask(key))
    if "://" in masked:
        masked = _IN_URL.sub(_mask_group, masked)
    return None if masked == text else masked


# A document is often passed from call to call.
_masked_once = functools.lru_cache(maxsize=4)(_masked)


def _clean_dict(value: dict[str, Plain]) -> Plain:
    if type(value) is Mark and value[MARK] == "dict":
        pairs = [[without_secrets(key), _clean_field(key, item)] for key, item in value["items"]]
        return value if pairs == value["items"] else mark("dict", items=pairs)
    clean, changed = {}, False
    for name, item in value.items():
        new_name, new_item = without_secrets(name), _clean_field(name, item)
        clean[new_name] = new_item
        if new_item is not item or new_name is not name:
            changed = True
    if not changed:
        return value
    return Mark(clean) if MARK in clean else clean


def _clean_field(name: Plain, value: Plain) -> Plain:
    # Numbers stay, so that a choice called "password" keeps its probability.
    if isinstance(name, str) and (level := _sensitivity(name)) and value:
        if isinstance(value, str):
            key = value.removeprefix("Bearer ")
            if _learn(key) or level == "sure":
                return mark("secret")
        elif level == "sure" and isinstance(value, (dict, list)) and value != mark("secret"):
            return mark("secret")
    return without_secrets(value)


@functools.lru_cache(maxsize=4096)
def _sensitivity(name: str) -> str | None:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name[-40:]).lower()
    if _SURE_NAME.search(words):
        return "sure"
    return "likely" if _LIKELY_NAME.search(words) else None


@functools.cache
def _is_key_variable(name: str) -> bool:
    return name.upper().endswith("_KEY") or _sensitivity(name) is not None


def _learn(key: str) -> bool:
    """Look for this value everywhere from now on, if it looks like a key."""
    if len(key) < MIN_KEY or key.isalpha() or key.split() != [key] or MASK in key:
        return False
    if key not in _learned and key not in _configured:
        with _lock:
            _learned[key] = None
            if len(_learned) > MAX_LEARNED:
                del _learned[next(iter(_learned))]
            _publish()
    return True


def _publish() -> None:
    global _known
    _known = tuple(sorted({*_configured, *_learned}, key=len, reverse=True))


def _mask(secret: str) -> str:
    # As long as the secret, so that the spans of a prompt's interpolations still line up.
    return MASK.ljust(len(secret) - 1, "*") + "]"


def _mask_group(match: re.Match[str]) -> str:
    start, end = match.span(match.lastindex or 0)
    text = match.string
    return text[match.start() : start] + _mask(text[start:end]) + text[end : match.end()]
