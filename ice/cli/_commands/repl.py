"""`ice repl`"""

from typing import Any

from typer import Exit

from ice.cli._flags import with_flags_of, with_settings
from ice.cli._loop import run_async
from ice.cli._repl._start import start


@with_settings()
@with_flags_of(start)
def command(**flags: Any) -> None:
    """Mix Python with questions to a model. It can call your functions."""
    if not run_async(start(**flags)):
        raise Exit(1)
