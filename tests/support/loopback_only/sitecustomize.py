"""On a child's PYTHONPATH, this ends it before it binds or connects to anything but loopback."""

import os
import sys


def _guard(event, args):
    internet = event in ("socket.connect", "socket.bind") and isinstance(args[1], tuple)
    if internet and args[1][0] not in ("127.0.0.1", "::1"):
        print(f"{event} to {args[1]} is not loopback", file=sys.stderr, flush=True)
        os._exit(70)


sys.addaudithook(_guard)
