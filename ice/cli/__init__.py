"""The `ice` command, and recipes as scripts."""

from typing import TYPE_CHECKING

from ice._lazy import on_first_use
from ice.cli._app import main

if TYPE_CHECKING:
    from ice.cli._script import run_script as run_script
else:
    __getattr__ = on_first_use(__name__, "_script")

__all__ = ["main"]
