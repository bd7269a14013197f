import json
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]


class Command:
    def __init__(self):
        self._children = []

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for child in self._children:
            with child:
                child.kill()

    def __call__(self, *args, **options):
        return self.python("-m", "ice", *args, **options)

    def python(self, *args, **options):
        command = [sys.executable, *map(str, args)]
        return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)

    def json(self, *args):
        done = self(*args, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def start(self, *args, **options):
        """Start `python args`. It is killed when the test ends."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        self._children.append(
            subprocess.Popen([sys.executable, *map(str, args)], **pipes | options)
        )
        return self._children[-1]


def wait_for(condition, seconds=120):
    """Poll until `condition()` is true, and return it."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value
