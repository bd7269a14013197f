"""How a child process runs `ice`."""

import sys

ICE_COMMAND = (sys.executable, "-P", "-m", "ice")
"""Without `-P`, a file in the working folder, such as `secrets.py`, would hide Python's own."""
