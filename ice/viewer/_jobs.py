"""Whatever the page sets going runs in a child process, so no recipe's code runs in the server."""

import atexit
import contextlib
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from ice._text import printable
from ice.errors import IceError, UsageError

# Without `-P`, a file in the working folder, such as `secrets.py`, would hide Python's own.
_PYTHON = (sys.executable, "-P", "-m")
ICE_COMMAND = (*_PYTHON, "ice")

MAX_RUNNING = 4
_KEPT = 100
_TAIL_BYTES = 4000
_KILL_SECONDS = 8
_FORM_SECONDS = 120

Kind = Literal["run", "form", "blame", "tune", "evaluation"]
JobStatus = Literal["running", "ok", "error", "cancelled"]


class JobState(Struct):
    """Work on `subject`, a run or an evaluation. `said` is its latest progress, or its error."""

    id: str
    kind: Kind
    subject: str
    status: JobStatus
    said: str


class ChildCommand:
    """One child process. It writes to files, since a full pipe would stall it."""

    def __init__(
        self,
        kind: Kind,
        subject: str,
        command: Sequence[str],
        given: str,
        folder: Path,
        output: Path | None,
    ):
        self.id, self.kind, self.subject = os.urandom(8).hex(), kind, subject
        self._out, self._err = output or folder / f"{self.id}.out", folder / f"{self.id}.err"
        self._stopped = False
        with (
            tempfile.TemporaryFile() as stdin,
            self._out.open("wb") as out,
            self._err.open("wb") as err,
        ):
            stdin.write(given.encode(errors="backslashreplace"))
            stdin.seek(0)
            self._child = subprocess.Popen(
                command,
                stdin=stdin,
                stdout=out,
                stderr=err,
                env=os.environ | {"PYTHONIOENCODING": "utf-8"},
                start_new_session=True,  # It must not ask questions in the viewer's terminal.
            )

    @property
    def running(self) -> bool:
        return self._child.poll() is None

    def state(self) -> JobState:
        code = self._child.poll()
        with self._err.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
            text = re.sub(r"[?&]token=\S+", "", file.read().decode(errors="replace"))
        said = printable(text.strip().rpartition("\n")[2])
        status: JobStatus = "running" if code is None else "ok"
        if code and self._stopped:
            status, said = "cancelled", ""
        elif code:
            status, said = "error", f"\n{text}".partition("\nError: ")[2].strip() or said
        return JobState(self.id, self.kind, self.subject, status, said)

    def until(self, has_begun: Callable[[], object]) -> None:
        """Wait until `has_begun` stops raising, or else raise what the child refused with."""
        while True:
            was_running = self.running
            with contextlib.suppress(IceError):
                has_begun()
                return
            if not was_running:
                raise UsageError(self.state().said or "It stopped before it began.")
            time.sleep(0.05)

    def output(self) -> bytes:
        """Wait for the end, and return what it printed."""
        try:
            self._child.wait(_FORM_SECONDS)
        except subprocess.TimeoutExpired:
            self.stop()
        if self._child.wait():
            raise UsageError(self.state().said or f"It took over {_FORM_SECONDS} seconds.")
        return self.printed()

    def printed(self) -> bytes:
        return self._out.read_bytes()

    def stop(self) -> None:
        """End it as Ctrl-C would, so that it stores how far it got."""
        self._stopped = True
        self._child.terminate()
        try:
            self._child.wait(_KILL_SECONDS)
        except subprocess.TimeoutExpired:
            self._child.kill()


class Jobs:
    """The jobs of one viewer, oldest first. They end when it does."""

    def __init__(self, store: Path) -> None:
        self.all: list[ChildCommand] = []
        self._flags = [f"--traces={store.absolute()}", "--trace"]
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self._lock = threading.Lock()

    def ice(
        self,
        kind: Kind,
        subject: str,
        name: str,
        *words: str,
        given: str = "",
        output: Path | None = None,
    ) -> ChildCommand:
        """Start the `ice` command `name` on this store. What it prints goes to `output`."""
        return self._start(kind, subject, [*ICE_COMMAND, name, *self._flags, *words], given, output)

    def ask(self, kind: Kind, subject: str, request: str) -> ChildCommand:
        """Start the program that does what no command does."""
        return self._start(kind, subject, [*_PYTHON, "ice.cli._asked", *self._flags], request, None)

    def _start(
        self, kind: Kind, subject: str, command: list[str], given: str, output: Path | None
    ) -> ChildCommand:
        with self._lock:
            running = [job for job in self.all if job.running and job.kind != "form"]
            if any((job.kind, job.subject) == (kind, subject) for job in running):
                raise UsageError("That is already running. Wait for it, or stop it.")
            if len(running) >= MAX_RUNNING and kind != "form":
                raise UsageError(
                    f"{MAX_RUNNING} jobs are running. Wait for one to end, or stop it."
                )
            if self._folder is None:
                self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
                atexit.register(self._end)
            job = ChildCommand(kind, subject, command, given, Path(self._folder.name), output)
            old = [each for each in self.all[:-_KEPT] if each.running]
            self.all = [*old, *self.all[-_KEPT:], job]
        return job

    def _end(self) -> None:
        for job in self.all:
            job.stop()
        if self._folder:
            self._folder.cleanup()
