"""Tell open pages, by server-sent events, that the store has changed."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from pathlib import Path

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from ice.errors import StoreError
from ice.store import PagedStore, is_alive
from ice.viewer._jobs import Jobs, JobState

POLL_SECONDS = 0.15
LIVENESS_POLLS = 4

router = APIRouter(prefix="/api")


class Watcher:
    """Notices writes, a job's progress, and the death of a writer, which writes nothing."""

    def __init__(self, folder: Path, jobs: Jobs) -> None:
        self._jobs = jobs
        self._states: list[JobState] = []
        self.store = PagedStore(folder)
        self._polls = 0
        self._version: object = None
        self._listed: object = None
        self._alive: list[str] = []

    def changed(self) -> bool:
        before = self._version, self._alive, self._states
        self._states = [job.state() for job in self._jobs.all if job.running]
        with contextlib.suppress(
            StoreError, OSError
        ):  # The page's own requests will say what is wrong.
            self._version = self.store.version()
            self._polls += 1
            if self._polls % LIVENESS_POLLS == 0:
                self._check_processes()
        return before != (self._version, self._alive, self._states)

    def _check_processes(self) -> None:
        known = self._alive
        if self._listed != self._version:
            known, self._listed = self.store.processes(), self._version
        self._alive = [name for name in known if is_alive(self.store.folder, name)]
        if self._alive != known:
            self._version = None  # One may have died before it was ever seen alive.


@router.get("/events", response_class=StreamingResponse)
async def events(request: Request) -> StreamingResponse:
    """A `change` message on connecting, and whenever the store has changed since the last."""

    async def stream() -> AsyncIterator[str]:
        watcher = Watcher(request.app.state.folder, request.app.state.jobs)
        with watcher.store:
            yield "retry: 1000\n\n"
            while not request.app.state.stopping.is_set():
                if await run_in_threadpool(watcher.changed):
                    yield "data: change\n\n"
                await asyncio.sleep(POLL_SECONDS)

    return StreamingResponse(stream(), media_type="text/event-stream")
