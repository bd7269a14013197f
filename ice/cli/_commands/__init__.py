"""A module for each command, named after it, with a function `command`.

All are imported for `ice --help`, so each imports what is slow inside its function. A module may
also set `OPTIONS`, for Typer's `command`.
"""
