"""What asyncio lacks: objects that belong to a loop, daemon threads, and a fair time limit."""

from ice._async._loops import loop_local
from ice._async._threads import abandoned, in_daemon_thread, start_daemon
from ice._async._time_limit import queued, time_limit, turn
from ice._async._together import together

__all__ = [
    "abandoned",
    "in_daemon_thread",
    "loop_local",
    "queued",
    "start_daemon",
    "time_limit",
    "together",
    "turn",
]
