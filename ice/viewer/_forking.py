"""Run `ice fork` in a child process, so that no recipe's code ever runs in the server."""

import atexit
import contextlib
import os
import secrets
import subprocess
import sys
import tempfile
import threading

from ice.errors import IceError, UsageError
from ice.store import Call, Store

MAX_RUNNING = 4

ICE_COMMAND = (sys.executable, "-P", "-m", "ice")
"""Without `-P`, a file in the working folder, such as `secrets.py`, would hide Python's own."""


class Forker:
    """The forks of one viewer. They end when it does."""

    def __init__(self) -> None:
        self.token = secrets.token_urlsafe(24)
        self._children: list[subprocess.Popen[bytes]] = []
        self._lock = threading.Lock()
        atexit.register(self._stop)

    def start(self, store: Store, call: Call, *, choose: str | None, result: str | None) -> str:
        """Return the id of the new run once it is stored, or raise what the child refused with."""
        run = os.urandom(8).hex()
        change = "--result=-" if choose is None else f"--choose={choose}"
        flags = [change, f"--id={run}", f"--traces={store.folder.absolute()}", "--trace"]
        # Files, because a full pipe would stall a child that nobody is listening to any more.
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as said:
            given.write((result or "").encode(errors="backslashreplace"))
            given.seek(0)
            with self._lock:
                self._children = [child for child in self._children if child.poll() is None]
                if len(self._children) >= MAX_RUNNING:
                    raise UsageError(f"{MAX_RUNNING} forks are running. Wait for one to end.")
                child = subprocess.Popen(
                    [*ICE_COMMAND, "fork", *flags, "--", call.run, str(call.id)],
                    stdin=given,
                    stdout=subprocess.DEVNULL,
                    stderr=said,
                    start_new_session=True,  # It must not ask questions in the viewer's terminal.
                )
                self._children.append(child)
            while True:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.wait(0.05)
                with contextlib.suppress(IceError):
                    return store.run(run).id
                if child.returncode is not None:
                    said.seek(0)
                    raise UsageError(_reason(said.read().decode(errors="replace")))

    def _stop(self) -> None:
        for child in self._children:
            child.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(5)


def _reason(said: str) -> str:
    _, found, message = f"\n{said}".partition("\nError: ")
    last_line = said.strip().rpartition("\n")[2]
    return message.strip() if found else f"The fork did not start. {last_line}"
