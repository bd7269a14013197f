"""A real Ollama on loopback, with the smallest model."""

import atexit
import functools
import json
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.command import wait_for
from tests.support.llama_server import TINY

WINDOW = 256

_TURN = "<|im_start|>{}\n{}<|im_end|>\n"
_REPLY = "<|im_start|>assistant\n"
_PLAIN = (
    "{{ range .Messages }}" + _TURN.format("{{ .Role }}", "{{ .Content }}") + "{{ end }}" + _REPLY
)
# The model has never learnt tools. So this template shows it a call to copy, and then has it
# continue the result.
_SHOWN = _TURN.format("user", "Count.") + _TURN.format(
    "assistant", '{"name": "count", "arguments": {"n": 3}}'
)
_RESULT = (
    '{{ range .Messages }}{{ if eq .Role "tool" }}{{ .Content }}{{ else if .ToolCalls }}'
    '{{ range .ToolCalls }}{"name": "{{ .Function.Name }}"}\n\n{{ end }}{{ end }}{{ end }}'
)
_WITH_TOOLS = (
    ("{{ if not .Tools }}" + _PLAIN)
    + ("{{ else if eq (len .Messages) 1 }}" + _SHOWN * 3 + _PLAIN)
    + ("{{ else }}" + _RESULT + "{{ end }}")
)


def use_ollama(monkeypatch, model="tiny"):
    """Point `ollama:` at it, and return its address. Only `tiny-tools` calls tools."""
    if not shutil.which("ollama"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("There is no `ollama` on PATH.")
    monkeypatch.setenv("OLLAMA_HOST", host := _server())
    monkeypatch.setenv("ICE_MODEL", f"ollama:{model}")
    # The model is too small to be told, in a chat, to continue a text.
    monkeypatch.setenv("ICE_PROFILES", json.dumps({model: {"continues": True}}))
    return f"http://{host}"


@functools.cache
def _server():
    from ice._models._weights import find_weights

    weights, home = find_weights(TINY).path, Path(tempfile.mkdtemp())
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    host = f"127.0.0.1:{address[1]}"
    variables = {
        **{name: value for name, value in os.environ.items() if not name.startswith("OLLAMA_")},
        **dict.fromkeys(("HOME", "USERPROFILE"), str(home)),
        "OLLAMA_HOST": host,
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_CONTEXT_LENGTH": str(WINDOW),
    }
    quiet = {"env": variables, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    server = subprocess.Popen(["ollama", "serve"], **quiet)
    atexit.register(lambda: (server.terminate(), server.wait(), shutil.rmtree(home)))

    def listening():
        assert server.poll() is None, "Ollama did not start."
        with socket.socket() as probe:
            return probe.connect_ex(address) == 0

    wait_for(listening)
    for name, template in (("tiny", _PLAIN), ("tiny-tools", _WITH_TOOLS)):
        (file := home / name).write_text(
            f'FROM {weights}\nPARAMETER num_thread 1\nPARAMETER stop "<|im_end|>"\n'
            f'TEMPLATE """{template}"""\n'
        )
        subprocess.run(["ollama", "create", name, "-f", file], check=True, **quiet)
    return host
