"""Settings: an override in this context, then the environment, then `.env`, then the default."""

import contextlib
import functools
import io
import os
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ice.errors import UsageError
from ice.utils import decode_text

__all__ = ["Settings", "current", "override", "variable"]


@dataclass(frozen=True)
class Settings:
    """Each setting `x` is also the flag `--x` and the variable `ICE_X`."""

    model: str
    search: str
    mode: str
    traces: Path
    cache: bool
    trace: bool


@dataclass(frozen=True)
class _Option:
    parse: Callable[[Any], Any]
    default: Callable[[], Any]


def _switch(value: object) -> bool:
    word = str(value).strip().lower()
    if word not in ("1", "true", "yes", "on", "0", "false", "no", "off"):
        raise ValueError("use on or off")
    return word in ("1", "true", "yes", "on")


def _mode(value: str) -> str:
    if value != "machine":
        raise ValueError("use machine")
    return value


_OPTIONS = {
    "model": _Option(
        str.strip, lambda: "openai:gpt-6-luna" if variable("OPENAI_API_KEY") else "local"
    ),
    "search": _Option(str.strip, lambda: "ddgs"),
    "mode": _Option(_mode, lambda: "machine"),
    "traces": _Option(lambda folder: Path(folder).expanduser().absolute(), lambda: "traces"),
    "cache": _Option(_switch, lambda: True),
    "trace": _Option(_switch, lambda: True),
}

_overrides: ContextVar[Mapping[str, Any]] = ContextVar("ice.settings")


def current() -> Settings:
    """Return the settings in force here."""
    overrides = _overrides.get({})
    return Settings(
        **{name: overrides[name] if name in overrides else _ambient(name) for name in _OPTIONS}
    )


@contextlib.contextmanager
def override(**values: Any) -> Iterator[Settings]:
    """Change settings for this context and the tasks that it starts. None changes nothing."""
    if unknown := values.keys() - _OPTIONS.keys():
        raise UsageError(f"There is no setting {min(unknown)!r}. Use: {', '.join(_OPTIONS)}.")
    given = {name: _parse(name, value, name) for name, value in values.items() if value is not None}
    token = _overrides.set({**_overrides.get({}), **given})
    try:
        yield current()
    finally:
        _overrides.reset(token)


def variable(name: str) -> str | None:
    """Return a variable from the environment or from `.env`. An empty one is unset."""
    return (os.environ.get(name) or _dotenv().get(name) or "").strip() or None


def _ambient(name: str) -> Any:
    source = f"ICE_{name.upper()}"
    return _parse(name, variable(source) or _OPTIONS[name].default(), source)


def _parse(name: str, value: Any, source: str) -> Any:
    try:
        return None if value is None else _OPTIONS[name].parse(value)
    except (TypeError, ValueError) as error:
        raise UsageError(f"{source} cannot be {value!r}: {error}.", fatal=True) from None


def _dotenv() -> Mapping[str, str | None]:
    path = Path(".env")
    return _parse_dotenv(path.read_bytes()) if path.is_file() else {}


@functools.lru_cache(maxsize=1)
def _parse_dotenv(data: bytes) -> Mapping[str, str | None]:
    from dotenv import dotenv_values

    text = decode_text(data)
    if text is None:
        raise UsageError(".env is not a text file. Save it as UTF-8.", fatal=True)
    return dotenv_values(stream=io.StringIO(text))
