"""A module for each command, named after it, with a function `command`.

`_overview.py` lists each under a stage. A module may also set `OPTIONS`, for Typer's `command`.
Only the module of the command that runs is imported.
"""
