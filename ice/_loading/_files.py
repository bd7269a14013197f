"""Read a user's file: as text, or as a module with a recipe, a scorer or a toolkit."""

import importlib.util
import sys
from pathlib import Path
from types import ModuleType

from ice._imports import FOLDER, importable
from ice._text import decode_text
from ice._values import digest
from ice.errors import UsageError

_VERSION = "__ice_version__"
_loaded: dict[str, str] = {}
"""The name of the module for each path and contents."""


def read_text(path: Path) -> str:
    """Return the text of a file that the user named."""
    try:
        text = decode_text(path.expanduser().read_bytes())
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if text is None:
        raise UsageError(f"{path} is not text. Save it as UTF-8.")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise UsageError(f"{path}, line {line}: a NUL character is not text. Save it as UTF-8.")
    return text


def load_file(path: Path, what: str) -> ModuleType:
    """Return the module in a file that holds a `what`. It runs again only if it was edited."""
    path = path.expanduser().absolute()
    if not path.is_file():
        raise UsageError(f"There is no file {path}. Check the path of the {what}.")
    source = path.read_bytes()
    version = digest(str(path), source.hex())[:8]
    name = _loaded.get(version, "")
    if vars(sys.modules.get(name, sys)).get(_VERSION) != version:
        name = _loaded[version] = _name(path, version)
        module = sys.modules[name] = ModuleType(name)
        vars(module).update({"__file__": str(path), FOLDER: str(path.parent), _VERSION: version})
        try:
            with importable(str(path.parent)):
                exec(compile(source, path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _name(path: Path, version: str) -> str:
    """Use the name that `import` would, which a child process needs, unless it is taken."""
    if path.stem.isidentifier() and path.stem not in sys.modules:
        with importable(str(path.parent)):
            importlib.invalidate_caches()
            if (found := importlib.util.find_spec(path.stem)) and found.origin == str(path):
                return path.stem
    return f"{path.stem.replace('.', '_')}_{version}"
