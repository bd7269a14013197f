"""The event loop that a command's work runs on."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

R = TypeVar("R")


def run_async(work: Coroutine[Any, Any, R]) -> R:
    """Run a command's work. Ctrl-C cancels it, so that it can store how far it got."""
    return asyncio.run(work)
