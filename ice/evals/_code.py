"""Which files a recipe is made of, and whether they have changed."""

import ast
import contextlib
import hashlib
import inspect
import linecache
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
        names, folder = _names(each.__code__), Path(each.__code__.co_filename).parent
        parts += [_source(each), *_definitions(each, names)]
        for value in _values(each, names):
            if type(value) in (str, int, float, re.Pattern):
                parts.append(ascii(value))
            elif isinstance(value, FunctionType) and (value := inspect.unwrap(value)) not in found:
                found += [value] * (Path(value.__code__.co_filename).parent == folder)
    return _hash("\n".join(parts).encode(errors="replace"))


def _names(code: CodeType) -> list[str]:
    inner = (name for each in code.co_consts if isinstance(each, CodeType) for name in _names(each))
    return sorted({*code.co_names, *inner})


def _values(function: FunctionType, names: list[str]) -> Iterator[Any]:
    with contextlib.suppress(ValueError):  # A cell may be empty yet.
        yield from (cell.cell_contents for cell in function.__closure__ or ())
    for value in map(function.__globals__.get, names):
        yield value
        if inspect.ismodule(value):
            yield from (part for name in names if callable(part := vars(value).get(name)))


def _definitions(function: FunctionType, names: list[str]) -> Iterator[str]:
    """Yield how the file sets these names. Unlike a table's value, that stays as it is."""
    lines = linecache.getlines(function.__code__.co_filename)
    with contextlib.suppress(SyntaxError):
        for node in ast.parse("".join(lines)).body:
            targets = getattr(node, "targets", None) or [getattr(node, "target", node)]
            bound = {
                getattr(each, "id", isinstance(each, ast.ClassDef) and each.name)
                for each in targets
            }
            if bound & {*names}:
                yield "".join(lines[node.lineno - 1 : node.end_lineno])


def _source(function: FunctionType) -> str:
    code = function.__code__
    if code.co_name != "<lambda>":  # A lambda's source is its whole line.
        with contextlib.suppress(OSError):
            return inspect.getsource(function)
    constants = [each for each in code.co_consts if isinstance(each, (str, int, float))]
    return ascii([code.co_code, code.co_names, constants])


def _hash(data: bytes) -> str:
    return hashlib.blake2b(data.replace(b"\r\n", b"\n"), digest_size=8).hexdigest()
