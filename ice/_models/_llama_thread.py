"""The thread that loads the embedded models and talks to them, for callers on any event loop."""

import asyncio
import atexit
import ctypes
import os
import threading
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, TypeVar

from ice._async import in_daemon_thread, loop_local, queued, turn
from ice._models._llama_slots import SLOTS
from ice._models._machine import require_engine
from ice._models._weights import Weights
from ice.errors import ModelError

if TYPE_CHECKING:
    from ice._models._llama import Llama

R = TypeVar("R")


class _Engine:
    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._process: int | None = None
        self._models: dict[Weights, Llama] = {}
        self._loading = threading.Lock()

    async def run(self, weights: Weights, work: Callable[["Llama"], Coroutine[None, None, R]]) -> R:
        """Await `work` on the engine's thread. Cancelling stops it within a batch of tokens."""
        if self._process not in (None, os.getpid()):
            raise ModelError(
                "This process was forked after the local model was loaded, and the model's threads"
                " did not come with it. Start processes by multiprocessing.get_context('spawn').",
                fatal=True,
            )
        self._process = os.getpid()
        with queued():
            llama = self._models.get(weights) or await in_daemon_thread(lambda: self._load(weights))
        assert self._loop
        async with turn(loop_local(llama, lambda: asyncio.Semaphore(SLOTS))):
            return await asyncio.wrap_future(
                asyncio.run_coroutine_threadsafe(work(llama), self._loop)
            )

    def _load(self, weights: Weights) -> "Llama":
        with self._loading:
            require_engine()
            from ice._models._llama import Llama

            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(
                    target=self._loop.run_forever, name="ice-model", daemon=True
                ).start()
                atexit.register(self._stop)
            if weights not in self._models:
                self._models[weights] = Llama(weights)
            return self._models[weights]

    def _stop(self) -> None:
        if self._process != os.getpid():
            self._abandon()
            return
        with self._loading:  # A model that is loading or working when its library goes will crash.
            for llama in self._models.values():
                llama.server = None

    def _abandon(self) -> None:
        """Let a forked child end without the engine's clean-up, which waits for absent threads."""
        for llama in self._models.values():
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(llama.server))
        if on_exit := getattr(libc := ctypes.CDLL(None), "on_exit", None):
            on_exit(libc._exit, None)


engine = _Engine()
