"""A terminal that runs `ice repl`, for tests to type into."""

import os
import re
import sys

import pexpect

from tests.support.command import wait_for


class Terminal:
    def __init__(self, *args, seconds=60):
        env = os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
        command = ["-m", "ice", "repl", *args]
        self.child = pexpect.spawn(
            sys.executable,
            command,
            env=env,
            encoding="utf-8",
            timeout=seconds,
            dimensions=(50, 200),
        )
        self.banner = self.ready()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.child.close(force=True)

    def ready(self):
        """Wait for the next prompt, and return what was printed since the last one closed."""
        # A prompt turns bracketed paste on when it opens, and off when it closes.
        self.child.expect_exact("\x1b[?2004h")
        printed = self.child.before.rpartition("\x1b[?2004l")[2]
        self.child.expect(r"(\d+)>")
        self.number = int(self.child.match[1])
        return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]|\r", "", printed).strip()

    def type(self, keys):
        self.child.send(keys + "\r")
        return self.ready()

    def paste(self, text):
        return self.type(f"\x1b[200~{text}\x1b[201~")

    def interrupt(self):
        self.child.sendintr()
        return self.ready()

    def leave(self):
        self.child.sendeof()
        self.child.expect(pexpect.EOF)
        wait_for(lambda: not self.child.isalive(), self.child.timeout)
        return self.child.exitstatus
