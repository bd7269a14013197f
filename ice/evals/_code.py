"""Which files a recipe is made of, and whether they have changed."""

import hashlib
import inspect
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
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


def _hash(data: bytes) -> str:
    return hashlib.blake2b(data.replace(b"\r\n", b"\n"), digest_size=8).hexdigest()
