"""A file that is too large for the machine gives a message, and no traceback."""

import os
import sys
from pathlib import Path

import pytest

SEARCH = ("run", "search", "--question", "moles", "--search", "docs:big.jsonl")


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on memory")
@pytest.mark.parametrize(
    ("command", "size", "message"),
    [
        (("eval", "direct", "big.jsonl"), 250_000_000, "does not fit in memory. Split it"),
        (SEARCH, 250_000_000, "does not fit in memory. Split the largest"),
        (("import", "big.jsonl"), 2 * 10**9, "does not start as an export does"),
    ],
)
def test_under_a_cap_on_memory(ice, monkeypatch, command, size, message):
    import resource

    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # Each thread's stack counts.
    # One emoji, and Python keeps four bytes for every character.
    Path("big.jsonl").write_text("[" * 5000 + "🙂", encoding="utf-8")
    os.truncate("big.jsonl", size)
    done = ice(*command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9)))
    assert message in done.stderr
    assert "Traceback" not in done.stderr
