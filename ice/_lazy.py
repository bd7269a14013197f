"""Let a package's face name things that it loads only on first use."""

import importlib
import sys
from collections.abc import Callable
from typing import Any


def on_first_use(package: str, *parts: str) -> Callable[[str], Any]:
    """Return a package's `__getattr__`, which looks in these modules of it, in order."""

    def find(name: str) -> Any:
        for part in () if name.startswith("_") else parts:
            if hasattr(module := importlib.import_module(f"{package}.{part}"), name):
                setattr(sys.modules[package], name, getattr(module, name))
                return getattr(module, name)
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find
