"""The `ice` command, and recipes as scripts."""

from ice.cli._app import main
from ice.cli._script import run_script as run_script

__all__ = ["main"]
