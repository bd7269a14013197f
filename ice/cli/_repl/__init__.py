"""`ice repl`: Python and questions at one prompt."""

from ice.cli._repl._session import Repl
from ice.cli._repl._start import Start, start
from ice.cli._repl._steps import Detail

__all__ = ["Detail", "Repl", "Start", "start"]
