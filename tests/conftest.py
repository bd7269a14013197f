import logging
import os
import signal

import pytest
from hypothesis import settings

from tests.support.command import Command
from tests.support.scripted import ScriptedModel
from tests.support.server import LoopbackServer

PREFIXES = ("ICE_", "OPENAI_", "ANTHROPIC_", "OLLAMA_", "OTEL_")
SUFFIXES = ("_API_KEY", "_BASE_URL")

logger = logging.getLogger("ice")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker runs every test of a real model, so that only one is loaded at a time."""
    for item in items:
        if item.get_closest_marker("model"):
            item.add_marker(pytest.mark.xdist_group("model"))


@pytest.fixture(autouse=True, scope="session")
def interruptible():
    """Children would ignore SIGINT if a shell had started the tests in the background."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def isolated(tmp_path, tmp_path_factory, monkeypatch):
    """Each test has its own folder and store, no keys, the fake model and no search."""
    for name in list(os.environ):
        if name.startswith(PREFIXES) or name.endswith(SUFFIXES):
            monkeypatch.delenv(name)
    for name in ("COLUMNS", "LINES"):  # They would override the size of a test's own terminal.
        monkeypatch.delenv(name, raising=False)
    for name in ("handlers", "propagate", "level"):  # The command changes these, in any process.
        monkeypatch.setattr(logger, name, getattr(logger, name))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ICE_MODEL", "fake")
    monkeypatch.setenv("ICE_SEARCH", "none")
    monkeypatch.setenv("ICE_PREFIXES", str(tmp_path_factory.getbasetemp() / "prefixes"))
    monkeypatch.setenv("ICE_THREADS", "1")  # The other cores have workers of their own.


@pytest.fixture
def store():
    from ice.store import Store

    with Store() as opened:
        yield opened


@pytest.fixture
def ice():
    """Runs the real command in a child process."""
    with Command() as command:
        yield command


@pytest.fixture
def server():
    with LoopbackServer() as started:
        yield started


@pytest.fixture
def scripted(monkeypatch):
    """Stands in for the model, with replies that the test sets."""
    model = ScriptedModel()
    monkeypatch.setattr("ice._models._fake.FakeModel", lambda: model)
    monkeypatch.setenv("ICE_CACHE", "off")
    return model


@pytest.fixture
def tiny_model(monkeypatch):
    """The real embedded model, in its smallest size."""
    monkeypatch.setenv("ICE_MODEL", "local:HuggingFaceTB/SmolLM2-135M-Instruct")


@pytest.fixture
def small_model(monkeypatch):
    """The real embedded model, in the smallest size that can route and read."""
    monkeypatch.setenv("ICE_MODEL", "local:HuggingFaceTB/SmolLM2-360M-Instruct")
