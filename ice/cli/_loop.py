"""The event loop that a command's work runs on."""

import asyncio
import os
import signal
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

R = TypeVar("R")

GRACE_SECONDS = 2


def run_async(work: Coroutine[Any, Any, R]) -> R:
    """Run a command's work. Ctrl-C or SIGTERM cancels it, so that it can store how far it got."""
    if threading.current_thread() is not threading.main_thread():
        return asyncio.run(work)
    task: asyncio.Task[Any] | None = None
    terminated = False
    # Code that never awaits cannot be cancelled. A second signal interrupts it.
    again = threading.Timer(GRACE_SECONDS, os.kill, (os.getpid(), signal.SIGTERM))
    again.daemon = True

    def terminate(*_: object) -> None:
        nonlocal terminated
        if terminated or task is None or task.done():
            terminated = True
            raise KeyboardInterrupt
        terminated = True
        again.start()
        task.get_loop().call_soon_threadsafe(cancel, task)

    def cancel(running: asyncio.Task[Any]) -> None:
        again.cancel()
        if not running.cancelling():
            running.cancel()

    async def watched() -> R:
        nonlocal task
        task = asyncio.current_task()
        return await work

    usual = signal.signal(signal.SIGTERM, terminate)
    try:
        return asyncio.run(watched())
    except (asyncio.CancelledError, KeyboardInterrupt):
        if terminated:
            raise SystemExit(128 + signal.SIGTERM) from None
        raise
    finally:
        again.cancel()
        signal.signal(signal.SIGTERM, usual)
