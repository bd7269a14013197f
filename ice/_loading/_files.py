"""Run a user's `.py` file as a module: a recipe, a scorer or a toolkit."""

import sys
from pathlib import Path
from types import ModuleType

from ice._imports import FOLDER, importable
from ice._values import digest
from ice.errors import UsageError


def load_file(path: Path, what: str) -> ModuleType:
    """Return the module in a file that holds a `what`. It runs again only if it was edited."""
    path = path.expanduser().absolute()
    if not path.is_file():
        raise UsageError(f"There is no file {path}. Check the path of the {what}.")
    # Named by its contents too, so that an edited file is loaded anew and no import is shadowed.
    source = path.read_bytes()
    name = f"{path.stem.replace('.', '_')}_{digest(str(path), source.hex())[:8]}"
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        vars(module).update({"__file__": str(path), FOLDER: str(path.parent)})
        try:
            with importable(str(path.parent)):
                exec(compile(source, path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
