"""An exception as plain data."""

import os
import traceback
from collections import deque
from types import TracebackType

from ice._values._marks import Plain
from ice._values._secrets import known_keys, scrub

MAX_FRAMES = 60
MAX_MESSAGE = 100_000

_TRACER = f"{os.sep}ice{os.sep}trace{os.sep}"


def capture_error(error: BaseException) -> dict[str, Plain]:
    """Describe an exception by its innermost frames, without secrets or the tracer's frames."""
    kind = type(error)
    described = {"type": kind.__name__, "module": kind.__module__, "message": "", "fatal": False}
    try:
        report = traceback.TracebackException(kind, error, _innermost(error), limit=-MAX_FRAMES)
        report.stack[:] = [frame for frame in report.stack if _TRACER not in frame.filename]
        return described | {
            "message": _fit(str(report)),
            "fatal": getattr(error, "fatal", False) is True,
            "traceback": _fit("".join(report.format())),
        }
    except Exception:  # Its own code failed, or the stack is full. The original error matters more.
        return described | {"traceback": ""}


def _innermost(error: BaseException) -> TracebackType | None:
    # Every call that an error passes through describes it, so deep recursion must stay cheap.
    links: deque[TracebackType] = deque(maxlen=MAX_FRAMES)
    link = error.__traceback__
    while link:
        links.append(link)
        link = link.tb_next
    return links[0] if links else None


def _fit(text: str) -> str:
    if len(text) <= MAX_MESSAGE:
        return scrub(text)
    known_keys()
    return f"{scrub(text[: 2 * MAX_MESSAGE])[:MAX_MESSAGE]}… (cut from {len(text):,} characters)"
