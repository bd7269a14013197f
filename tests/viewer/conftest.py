import contextlib
import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from tests.support import viewed
from tests.support.browser import BEARER, chromium, find_chromium, viewing


@pytest.fixture(scope="module")
def browser():
    """For one module only: asynchronous tests cannot run while Playwright's loop does."""
    if find_chromium() is None:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("There is no `chromium` on PATH. On Debian: apt-get install chromium")
    from playwright.sync_api import expect

    expect.set_options(timeout=60_000)
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    """A page that fails its test if a script throws or breaks the content security policy."""
    faults = []
    options = {
        "extra_http_headers": BEARER,
        "reduced_motion": "reduce",  # A turning icon keeps a core busy.
        "viewport": {"width": 1280, "height": 720},
        "permissions": ["clipboard-read", "clipboard-write"],
    }
    with browser.new_context(**options) as context:
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "console", lambda line: "Content Security" in line.text and faults.append(line.text)
        )
        yield page
        assert page.evaluate("window.hacked") is None
    assert not faults


@pytest.fixture(scope="session")
def shown(tmp_path_factory):
    """A viewer of the runs in `tests.support.viewed`: its `url`, `folder`, and their ids."""
    folder = tmp_path_factory.mktemp("shown")
    clean = {name: value for name, value in os.environ.items() if not name.startswith("ICE_")}
    options = {"cwd": folder, "env": clean | {"ICE_MODEL": "fake", "ICE_SEARCH": "none"}}
    ids = json.loads(subprocess.check_output([sys.executable, viewed.__file__], **options))
    with viewing(folder / "traces", **options) as url:
        yield SimpleNamespace(url=url, folder=folder / "traces", **ids)


@pytest.fixture
def view(tmp_path):
    """Starts a viewer of the test's own store, and returns its link."""
    with contextlib.ExitStack() as stack:
        yield lambda *flags: stack.enter_context(viewing(tmp_path / "traces", *flags))
