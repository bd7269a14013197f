"""How many threads a model in this process may use."""

import os

from ice import settings


def threads() -> int:
    # Hyper-threads do not help, and more threads than free cores is far slower than fewer.
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return settings.number("ICE_THREADS", min(cores or 1, max(2, (cores or 1) // 2)))
