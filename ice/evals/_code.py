"""Which files a recipe is made of, and whether they have changed."""

import contextlib
import hashlib
import inspect
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

_NO_FILE = "the recipe"


def recipe_file(function: Callable[..., Any]) -> Path | None:
    file = getattr(sys.modules.get(function.__module__), "__file__", None)
    return Path(file).absolute() if file and Path(file).is_file() else None


def recipe_files(function: Callable[..., Any]) -> list[str]:
    """Return the recipe's file and the neighbours that are imported, relative to its folder."""
    if (file := recipe_file(function)) is None:
        return []
    package = sys.modules[function.__module__].__package__
    prefix = f"{package}." if package else ""
    files = {file.name}
    for name, module in list(sys.modules.items()):
        if name.startswith(prefix) and (package or name.partition(".")[0] != "ice"):
            stem = name.removeprefix(prefix).replace(".", "/")
            place = getattr(module, "__dict__", {}).get("__file__")
            if isinstance(place, str) and place.startswith(str(file.parent)):
                names = (f"{stem}.py", f"{stem}/__init__.py")
                files.update(each for each in names if file.parent / each == Path(place))
    return sorted(files)


def fingerprint(function: Callable[..., Any], files: Iterable[str]) -> dict[str, str]:
    """Return a hash of each file. A recipe typed at a prompt has only its own code."""
    if (file := recipe_file(function)) is None:
        code = inspect.unwrap(function).__code__
        constants = [each for each in code.co_consts if isinstance(each, (str, int, float))]
        return {_NO_FILE: _hash(code.co_code + ascii([code.co_names, constants]).encode())}
    paths = {name: file.parent / name for name in files}
    return {name: _hash(path.read_bytes()) for name, path in paths.items() if path.is_file()}


def code_of(function: Callable[..., Any]) -> str:
    """Return a hash of a function, and of the constants and nearby functions that it uses.

    So a scorer stays the same when the recipe that shares its file is edited.
    """
    first = inspect.unwrap(getattr(function, "func", function))  # That of a `partial`.
    parts = [ascii([getattr(function, name, None) for name in ("args", "keywords")])]
    found = [first if isinstance(first, FunctionType) else type(first).__call__]
    for each in found:
        if not isinstance(each, FunctionType):
            parts.append(getattr(first, "__qualname__", type(first).__qualname__))
            continue
        parts.append(_source(each))
        folder = Path(each.__code__.co_filename).parent
        for value in _used(each):
            if type(value) in (str, int, float, re.Pattern, tuple):
                parts.append(re.sub(r" at 0x\w+", "", ascii(value)))
            elif isinstance(value, FunctionType) and (value := inspect.unwrap(value)) not in found:
                found += [value] * (Path(value.__code__.co_filename).parent == folder)
    return _hash("\n".join(parts).encode(errors="replace"))


def _used(function: FunctionType) -> Iterator[Any]:
    codes, names = [function.__code__], set[str]()
    for code in codes:
        names.update(code.co_names)
        codes += [each for each in code.co_consts if isinstance(each, CodeType)]
    for value in map(function.__globals__.get, sorted(names)):
        yield value
        if inspect.ismodule(value):
            yield from (part for name in sorted(names) if callable(part := vars(value).get(name)))


def _source(function: FunctionType) -> str:
    code = function.__code__
    if code.co_name != "<lambda>":  # A lambda's source is its whole line.
        with contextlib.suppress(OSError):
            return inspect.getsource(function)
    constants = [each for each in code.co_consts if isinstance(each, (str, int, float))]
    return ascii([code.co_code, code.co_names, constants])


def _hash(data: bytes) -> str:
    return hashlib.blake2b(data.replace(b"\r\n", b"\n"), digest_size=8).hexdigest()
