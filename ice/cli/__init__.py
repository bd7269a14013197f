"""The `ice` command, and recipes as scripts."""

from ice.cli._app import main

__all__ = ["main"]
