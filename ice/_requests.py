"""What every client of a web service shares: checking its address, and trying again."""

import asyncio
import contextlib
import email.utils
import itertools
import random
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import TypeVar
from urllib.parse import urlsplit

from ice.errors import IceError, UsageError
from ice.trace import add_fields

T = TypeVar("T")

FIRST_WAIT, LONGEST_WAIT = 0.25, 8.0
_jitter = random.Random()  # Not the global generator, which a recipe may have seeded.


class TransientError(Exception):
    """A fault that may pass. `final` is what to raise if it does not."""

    def __init__(
        self, final: IceError, headers: Mapping[str, str] | None = None, retries: int | None = None
    ) -> None:
        self.final = final
        self.wait = _retry_after(headers or {})
        self.retries = retries


async def retrying(attempt: Callable[[], Awaitable[T]], *, retries: int, patience: float) -> T:
    """Call `attempt` until it raises no `TransientError`, waiting as long as the server asks.

    A server that asks for more than `patience` seconds is given up on at once.
    """
    for failures in itertools.count():
        try:
            return await attempt()
        except TransientError as fault:
            if fault.wait > patience:
                fault.final.args = (f"{fault.final} It asks for a wait of {fault.wait:,.0f} s.",)
                raise fault.final from None
            if failures >= min(retries, retries if fault.retries is None else fault.retries):
                raise fault.final from None
            backoff = min(FIRST_WAIT * 2**failures, LONGEST_WAIT) * _jitter.uniform(0.5, 1)
            wait = max(fault.wait, backoff)
        add_fields(retries=failures + 1)
        await asyncio.sleep(wait)
    raise AssertionError


def address(url: str, setting: str) -> str:
    """Check a server's address, and return it without any password or query, to be shown."""
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
    raise UsageError(f"{setting} must be an address such as http://host:8000.", fatal=True)


def _retry_after(headers: Mapping[str, str]) -> float:
    with contextlib.suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with contextlib.suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with contextlib.suppress(KeyError, ValueError):
        return email.utils.parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return 0.0
