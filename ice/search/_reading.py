"""Bring an index's passages up to date with its documents, in steps that survive a kill."""

import time
from collections.abc import Iterator, Mapping
from itertools import islice

from ice.paper import Unreadable
from ice.search._documents import Documents
from ice.search._index import Index, Reading

_BATCH_PASSAGES = 1000
_BATCH_SECONDS = 1.0


def outdated(stamps: Mapping[str, str], files: Mapping[str, Reading]) -> list[str]:
    """Name the documents that have not been read to their end as they now are."""
    whole = {name: file.stamp for name, file in files.items() if file.whole}
    return [name for name, stamp in stamps.items() if whole.get(name) != stamp]


def read_changes(
    documents: Documents, stamps: Mapping[str, str], index: Index
) -> Iterator[tuple[int, int]]:
    """After each write, yield how many files are done, and of how many. Stop it at any point."""
    files = index.files()
    names = outdated(stamps, files)
    stale = [name for name, file in files.items() if stamps.get(name) != file.stamp]
    if stale:
        index.forget(stale)
    batch: list[Reading] = []
    size, since = 0, time.monotonic()
    for done, name in enumerate(names):
        begun = name in files and files[name].stamp == stamps[name]
        for reading in _read(documents, name, stamps[name], files[name].earlier if begun else 0):
            batch.append(reading)
            size += len(reading.passages)
            if size >= _BATCH_PASSAGES or time.monotonic() - since > _BATCH_SECONDS:
                index.write(batch)
                yield done + reading.whole, len(names)
                batch, size, since = [], 0, time.monotonic()
    if batch:
        index.write(batch)
    if stale:
        index.drop_unused_vectors()


def _read(documents: Documents, name: str, stamp: str, earlier: int) -> Iterator[Reading]:
    problems: list[str] = []
    reading = Reading(name, stamp, earlier)
    try:
        for passage in islice(documents.read(name, problems.append), earlier, None):
            if len(reading.passages) == _BATCH_PASSAGES:
                yield reading
                reading = Reading(name, stamp, reading.earlier + _BATCH_PASSAGES)
            reading.passages.append(passage)
    except Unreadable as error:
        problems.append(str(error))
    reading.whole, reading.problem = True, ". It ".join(problems) or None
    yield reading
