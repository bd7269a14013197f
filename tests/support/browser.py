"""A real viewer and a real Chromium, for tests and benchmarks."""

import asyncio
import contextlib
import contextvars
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

TOKEN = "open-sesame"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-quic",
]


def finish(work):
    """Run a coroutine on another thread, since Playwright has this one's loop."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(contextvars.copy_context().run, asyncio.run, work).result()


def find_chromium():
    return next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)


@contextlib.contextmanager
def chromium():
    """While it is open, this thread cannot run another event loop."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=FLAGS)
        with contextlib.closing(browser):
            yield browser


@contextlib.contextmanager
def viewing(folder, *flags, **options):
    """Run `ice view` on a free port, with `TOKEN`, and give its address."""
    command = [sys.executable, "-m", "ice", "view", "--port", "0", "--traces", str(folder), *flags]
    command += ["--token", TOKEN]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options) as child:
        try:
            line = child.stderr.readline()
            assert line.startswith("Viewer: "), line + child.stderr.read()
            yield re.search(r"http://[^/]+", line)[0]
        finally:
            child.terminate()
        assert "Traceback" not in (said := child.stderr.read()), said
