"""Keep a memory within the model's context window."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from ice.cognition._entry import Entry
from ice.cognition._step import CortexStep
from ice.cognition._steps import summarize
from ice.errors import UsageError
from ice.trace import notice, trace

S = TypeVar("S", bound=CortexStep[Any])

REGION = "summary"


@trace
async def compact(step: S, *, limit: int = 12_000, keep: int = 6) -> S:
    """Once the conversation passes `limit` characters, fold its older part into a summary.

    The last `keep` entries stay, as far as they fit in half the limit; the latest always does. So
    do system entries and regions, which are not counted. The summary is the region `summary`.
    """
    if limit < 100 or keep < 0:
        raise UsageError("compact needs a limit of at least 100, and a keep of at least 0.")
    talk = [entry for entry in step if _is_talk(entry)]
    if _size(talk) <= limit:
        return step
    recent = talk[-keep:] if keep else []
    while len(recent) > 1 and _size(recent) > limit // 2:
        del recent[0]
    if len(recent) == len(talk):
        return step
    summary = step.only_regions(REGION).entries
    for part in _parts(talk[: len(talk) - len(recent)], limit):
        summed = await step.replace([*summary, *part]).next(summarize(), max_tokens=200)
        if not any(map(str.isalnum, summed.value)):
            notice("The model's summary was empty, so the memory is kept whole.", warning=True)
            return step
        summary = (Entry("system", f"Earlier in the conversation: {summed.value}"),)
    old = iter(range(len(talk) - len(recent), 0, -1))
    rest = step.filter(lambda entry: not (_is_talk(entry) and next(old, 0)))
    return rest.with_region(REGION, summary)


def _is_talk(entry: Entry) -> bool:
    return entry.region is None and entry.role != "system"


def _size(entries: Iterable[Entry]) -> int:
    return sum(len(entry.content) for entry in entries)


def _parts(entries: list[Entry], limit: int) -> Iterator[list[Entry]]:
    """Group entries into parts that the model can read, cutting any that is too long alone."""
    part: list[Entry] = []
    room = limit
    for entry in entries:
        for start in range(0, len(entry.content), limit):
            piece = dataclasses.replace(entry, content=entry.content[start : start + limit])
            if len(piece.content) > room:
                yield part
                part, room = [], limit
            part.append(piece)
            room -= len(piece.content)
    yield part
