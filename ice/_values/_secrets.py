"""Remove secrets: by the name of their field, and by the values of known keys."""

import contextlib
import functools
import os
import re
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from urllib.parse import unquote

from ice import settings
from ice._values import _secret_rules as rules
from ice._values._marks import MARK, MASK, Mark, Plain, mark
from ice.errors import UsageError

MAX_LEARNED = 100
MAX_ARGUMENTS = 100
LONG_TEXT = 100_000

_configured: set[str] = set()
"""Every key that the environment or `.env` has held."""


class Secrets:
    """The keys of one run: those that are configured, and those that its own data has named."""

    def __init__(self, keys: tuple[str, ...] = ()) -> None:
        self._learned = self._keys = keys
        self._configured = 0

    @property
    def keys(self) -> tuple[str, ...]:
        """The same tuple comes back until a key is added."""
        if self._configured != (count := len(_configured)):
            self._keys, self._configured = _longest_first(self._learned, count), count
        return self._keys

    @contextlib.contextmanager
    def in_force(self) -> Iterator[None]:
        """Make this module's functions use and add to these keys."""
        outer = _in_force.get()
        _in_force.set(self)
        try:
            yield
        finally:
            _in_force.set(outer)

    def clean(self, value: Plain) -> Plain:
        """Return plain data without its secrets: the very same object if it has none."""
        keys = self.keys
        clean = self.clean_once(value)
        # A key found under its name may also lie in a part that was already passed.
        return clean if keys is self._keys else self.clean_once(clean)

    def clean_once(self, value: Plain) -> Plain:
        """Like `clean`, for a caller who reads `keys` before and after, and repeats on a change."""
        if isinstance(value, str):
            return (_masked if len(value) < LONG_TEXT else _masked_once)(value, self._keys) or value
        if isinstance(value, dict):
            return self._clean_dict(value)
        if isinstance(value, (list, tuple)):
            is_pair = len(value) == 2 and type(value[0]) is type(value[1]) is str
            if is_pair and (key := rules.key_in_header(*value)):
                self._learn(key)
            items = [self.clean_once(item) for item in value]
            if 1 < len(items) <= MAX_ARGUMENTS and type(items[0]) is str:
                _mask_arguments(items)
            for new, old in zip(items, value, strict=False):
                if new is not old:
                    return items
        return value

    def _clean_dict(self, value: dict[str, Plain]) -> Plain:
        if type(value) is Mark and value[MARK] == "dict":
            pairs = [[self.clean_once(k), self._clean_field(k, item)] for k, item in value["items"]]
            return value if pairs == value["items"] else mark("dict", items=pairs)
        clean = value  # It is copied at the first change.
        renamed = False
        for name, item in value.items():
            if type(name) is str and not rules.sensitivity(name):
                new_item = self.clean_once(item)
            else:
                new_item = self._clean_field(name, item, value)
            if new_item is not item:
                clean = dict(value) if clean is value else clean
                clean[name] = new_item
            # No key is as short as most names.
            if type(name) is not str or len(name) >= rules.MIN_PASSWORD:
                renamed |= self.clean_once(name) is not name
        if renamed:
            clean = {self.clean_once(name): item for name, item in clean.items()}
        return Mark(clean) if clean is not value and MARK in clean else clean

    def _clean_field(self, name: Plain, value: Plain, beside: Iterable[object] = ()) -> Plain:
        # Numbers stay, so that a choice called "password" keeps its probability.
        if isinstance(name, str) and (level := rules.sensitivity(name)) and value:
            if isinstance(value, str):
                key = value.removeprefix("Bearer ")
                if rules.is_secret(name, key, beside):
                    # A pass may be "self-consistency", which must not be masked in other text.
                    if (rules.looks_like_key if level == "pass" else rules.may_be_key)(key):
                        self._learn(key)
                    return mark("secret")
            elif level == "sure" and isinstance(value, (dict, list)) and value != mark("secret"):
                return mark("secret")
        return self.clean_once(value)

    def _learn(self, key: str) -> None:
        if key not in self._keys:
            self._learned = (*self._learned, key)[-MAX_LEARNED:]
            self._keys = _longest_first(self._learned, len(_configured))


_in_force: ContextVar[Secrets | None] = ContextVar("ice.secrets", default=None)


def redact(value: Plain) -> Plain:
    """Return plain data without its secrets: the very same object if it has none."""
    known_keys()
    return without_secrets(value)


def known_keys() -> tuple[str, ...]:
    """Look in the environment and `.env` again, and return the keys that are known here."""
    try:
        variables = settings.variables()
    except (UsageError, OSError):  # A bad `.env`, which reading the settings reports.
        variables = dict(os.environ)
    found = [
        (name, value or "") for name, value in variables.items() if rules.is_key_variable(name)
    ]
    for value in variables.values():
        if value and "://" in value:  # As in DATABASE_URL.
            for key in map("".join, re.findall(rules.IN_ADDRESS, value)):
                found += [("password", key), ("password", unquote(key))]
    _configured.update(key.strip() for name, key in found if rules.is_findable(name, key.strip()))
    return (_in_force.get() or Secrets()).keys


def without_secrets(value: Plain) -> Plain:
    """Like `redact`, for a caller with many values, who calls `known_keys` once for them all."""
    return (_in_force.get() or Secrets()).clean(value)


def scrub(text: str) -> str:
    """Redact source, a `repr` or an error, where a key stands as `api_key="..."`."""
    return str(without_secrets(re.sub(rules.IN_SOURCE, _mask_group, text)))


@functools.lru_cache(maxsize=1)
def _longest_first(learned: tuple[str, ...], configured: int) -> tuple[str, ...]:
    return tuple(sorted(_configured.union(learned), key=len, reverse=True))


def _masked(text: str, keys: tuple[str, ...]) -> str | None:
    """Return the text with its secrets masked, or None if it has none."""
    masked = text
    for key in keys:
        if key in masked:
            masked = masked.replace(key, _mask(key))
    # One character is found far sooner than several.
    if ":" in masked and "://" in masked:
        masked = re.sub(rules.IN_ADDRESS, _mask_group, masked)
    if "=" in masked and any(end in masked for end in ("rd=", "wd=", "ss=", "RD=", "WD=", "SS=")):
        masked = re.sub(rules.IN_CONNECTION_STRING, _mask_group, masked)
        masked = re.sub(rules.IN_VARIABLE, _mask_group, masked)
    if "-" in masked and _may_be_command(masked):
        masked = re.sub(rules.IN_COMMAND, _mask_group, masked)
    return None if masked == text else masked


# A document is often passed from call to call.
_masked_once = functools.lru_cache(maxsize=4)(_masked)


def _may_be_command(text: str) -> bool:
    return (" -" in text or "--" in text) and any(name in text for name in rules.COMMANDS)


def _mask_arguments(words: list[Plain]) -> None:
    """Mask the passwords in a command that is given as a list, as `subprocess` takes it."""
    if not all(type(word) is str and len(word) < LONG_TEXT for word in words):
        return
    if not _may_be_command(line := " ".join(words)):
        return
    for match in re.finditer(rules.IN_COMMAND, line):
        start = match.start(match.lastindex or 0)
        for index, word in enumerate(words):
            if 0 <= start < len(word) and MASK not in word:
                words[index] = word[:start] + _mask(word[start:])
            start -= len(word) + 1


def _mask(secret: str) -> str:
    # As long as the secret, so that the spans of a prompt's interpolations still line up.
    return MASK.ljust(len(secret) - 1, "*") + "]"


def _mask_group(match: re.Match[str]) -> str:
    start, end = match.span(match.lastindex or 0)
    text = match.string
    return text[match.start() : start] + _mask(text[start:end]) + text[end : match.end()]
