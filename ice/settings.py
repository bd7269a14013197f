"""Settings: an override in this context, then the environment, then `.env`, then the default."""

import contextlib
import functools
import io
import math
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ice._text import decode_text
from ice.errors import UsageError

__all__ = ["Settings", "current"]


@dataclass(frozen=True)
class Settings:
    """Each setting `x` is also the flag `--x` and the variable `ICE_X`.

    Every run stores these, so keys and addresses are not among them: see `variable`.
    """

    model: str
    search: str
    search_chosen: bool
    """Whether the user named that search. If not, a question about a document stays here."""
    mode: str
    traces: Path
    cache: bool
    trace: bool
    thinking: bool
    tuning: str | None
    """The text of the tuning file, so that it is stored with a run and travels with it."""
    embedding_model: str | None
    reranker: str | None
    concurrency: int | None
    budget_calls: int | None
    budget_tokens: int | None
    budget_cost: float | None


class _Option(NamedTuple):
    parse: Callable[[Any], Any]
    default: Callable[[], Any] = lambda: None


def _switch(value: object) -> bool:
    word = str(value).strip().lower()
    if word not in ("1", "true", "yes", "on", "0", "false", "no", "off"):
        raise ValueError("use on or off")
    return word in ("1", "true", "yes", "on")


def _path(value: str) -> Path:
    return Path(value).expanduser().absolute()


def _tuning(value: object) -> str | None:
    """Take a tuning file's name, the text of one as a run stores it, or `none`."""
    if (text := str(value)).startswith("{"):
        return text
    if text.strip().lower() == "none":
        return None
    path = _path(text)
    if not path.is_file() or path.stat().st_size > 10_000_000:
        raise ValueError("name a file that `ice tune` wrote, of up to 10 MB")
    try:
        content = (decode_text(path.read_bytes()) or "").strip()
    except OSError as error:
        raise ValueError(error.strerror) from None
    if not (content.startswith("{") and '"ice-tuning"' in content):
        raise ValueError("that is not a tuning, or it is damaged. `ice tune` writes one")
    return content


def _mode(value: object) -> str:
    mode = str(value).strip().lower()
    if mode not in ("machine", "human", "augmented", "approval", "fake"):
        raise ValueError("use machine, human, augmented, approval or fake")
    return mode


def _search(value: str) -> str:
    if re.match(r"\s*searxng:[^?]*(@|\?.)", value, re.IGNORECASE):
        # Not a ValueError's message, which would repeat the value.
        raise UsageError(
            "The search setting is stored with each run, so its address cannot hold a password or"
            " a query. Put the address in SEARXNG_BASE_URL, and use --search searxng.",
            fatal=True,
        )
    return value.strip()


def _default_search() -> str:
    keyed = (name for name in ("serpapi", "tavily") if variable(f"{name.upper()}_API_KEY"))
    return next(keyed, "ddgs")


def _whole(least: int) -> Callable[[object], int]:
    def parse(value: object) -> int:
        digits = re.fullmatch(r"\d+|\d{1,3}([,_]\d{3})+", str(value).strip())
        if not digits or (count := int(digits[0].replace(",", ""))) < least:
            raise ValueError(f"use a whole number from {least}")
        return count

    return parse


def _dollars(value: object) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= (amount := float(str(value).strip().removeprefix("$"))) < math.inf:
            return amount
    raise ValueError("use US dollars, such as 2.50")


_OPTIONS = {
    "model": _Option(
        str.strip, lambda: "openai:gpt-6-luna" if variable("OPENAI_API_KEY") else "local"
    ),
    "search": _Option(_search, _default_search),
    "search_chosen": _Option(_switch, lambda: variable("ICE_SEARCH") is not None),
    "mode": _Option(_mode, lambda: "machine"),
    "traces": _Option(_path, lambda: "traces"),
    "cache": _Option(_switch, lambda: True),
    "trace": _Option(_switch, lambda: True),
    "thinking": _Option(_switch, lambda: False),
    "tuning": _Option(_tuning),
    "embedding_model": _Option(str.strip),
    "reranker": _Option(str.strip),
    "concurrency": _Option(_whole(1)),
    "budget_calls": _Option(_whole(0)),
    "budget_tokens": _Option(_whole(0)),
    "budget_cost": _Option(_dollars),
}

_overrides: ContextVar[Mapping[str, Any] | Settings] = ContextVar("ice.settings")


def current() -> Settings:
    """Return the settings in force here."""
    if isinstance(overrides := _overrides.get({}), Settings):
        return overrides
    dotenv = _dotenv() if len(overrides) < len(_OPTIONS) else {}
    ambient = {name: _ambient(name, dotenv) for name in _OPTIONS if name not in overrides}
    return Settings(**ambient, **overrides)


@contextlib.contextmanager
def override(**values: Any) -> Iterator[Settings]:
    """Change settings for this context and the tasks that it starts. None changes nothing."""
    if unknown := values.keys() - _OPTIONS.keys():
        raise UsageError(f"There is no setting {min(unknown)!r}. Use: {', '.join(_OPTIONS)}.")
    if values.get("search") is not None:
        values = {"search_chosen": True, **values}
    given = {
        name: _parse(_OPTIONS[name].parse, value, name)
        for name, value in values.items()
        if value is not None
    }
    token = _overrides.set({**_overridden(), **given})
    try:
        yield current()
    finally:
        _overrides.reset(token)


@contextlib.contextmanager
def fixed(settings: Settings) -> Iterator[None]:
    """Keep to these settings, unset ones included, whatever becomes of the environment."""
    token = _overrides.set(settings)
    try:
        yield
    finally:
        _overrides.reset(token)


def variable(name: str) -> str | None:
    """Return a variable from the environment or from `.env`. An empty one is unset."""
    return _lookup(name, _dotenv())


def variables() -> Mapping[str, str | None]:
    """Return every variable: the environment's, over those in `.env`."""
    # Each model call asks, and `os.environ` would decode every variable each time.
    return {**_dotenv(), **_decoded(tuple(getattr(os.environ, "_data", os.environ).items()))}


@functools.lru_cache(maxsize=1)
def _decoded(environment: tuple[tuple[str | bytes, str | bytes], ...]) -> dict[str, str]:
    return {os.fsdecode(name): os.fsdecode(value) for name, value in environment if value}


def number(name: str, default: int, *, least: int = 1) -> int:
    """Return a variable that holds a whole number."""
    value = variable(name)
    return default if value is None else int(_parse(_whole(least), value, name))


def origin(name: str) -> str:
    """Say where a setting or a variable comes from: flag, environment, .env or default."""
    if name in _overridden():
        return "flag"
    name = f"ICE_{name.upper()}" if name in _OPTIONS else name
    return "environment" if _lookup(name, {}) else ".env" if variable(name) else "default"


def _overridden() -> Mapping[str, Any]:
    overrides = _overrides.get({})
    return vars(overrides) if isinstance(overrides, Settings) else overrides


def _lookup(name: str, dotenv: Mapping[str, str | None]) -> str | None:
    return (os.environ.get(name) or dotenv.get(name) or "").strip() or None


def _ambient(name: str, dotenv: Mapping[str, str | None]) -> Any:
    source, option = f"ICE_{name.upper()}", _OPTIONS[name]
    return _parse(option.parse, _lookup(source, dotenv) or option.default(), source)


def _parse(parse: Callable[[Any], Any], value: Any, source: str) -> Any:
    try:
        return None if value is None else parse(value)
    except UsageError:
        raise
    except (TypeError, ValueError) as error:
        shown = str(value) if isinstance(value, Path) else value
        raise UsageError(f"{source} cannot be {shown!r}: {error}.", fatal=True) from None


def _dotenv() -> Mapping[str, str | None]:
    path = Path(".env")
    try:
        if not path.is_file():
            return {}
        if path.stat().st_size > 1_000_000:
            raise UsageError(".env is over 1 MB. Keep only settings in it.", fatal=True)
        return _parse_dotenv(path.read_bytes())
    except OSError as error:
        raise UsageError(
            f"Cannot read .env: {error.strerror}. Check its permissions.", fatal=True
        ) from None


@functools.lru_cache(maxsize=1)
def _parse_dotenv(data: bytes) -> Mapping[str, str | None]:
    from dotenv import dotenv_values

    text = decode_text(data)
    if text is None or "\0" in text:
        raise UsageError(".env is not text in one encoding. Save it as UTF-8.", fatal=True)
    parsed = dotenv_values(stream=io.StringIO(text, newline=None))
    values = {name.upper(): value for name, value in parsed.items()}
    # A budget or a key must not be lost to a slip. Other programs' lines are their own affair.
    ours = r"(?im)^(?:\ufeff|\$env:|[ \t]|(?:setx?|export) )*(ICE_\w+|\w+_API_KEY|\w+_BASE_URL)\b"
    for name in map(str.upper, re.findall(ours, text)):
        if name not in values or re.search(r"^[“”‘’]|[\a\b\t\n\v\f\r].", values[name] or ""):
            raise UsageError(
                f"Cannot read {name} in .env. Write its line as {name}=value, with no quotes.",
                fatal=True,
            )
    return values
