"""What is searched: the files under a path, or a paper in memory."""

import contextlib
import os
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TypeAlias

from ice._values import digest
from ice.errors import SearchError
from ice.paper import MARKUP, SUFFIXES, Paper, Unreadable, Warn, blocks_of, outlined, read_blocks
from ice.search._passages import Passage, passages

OTHER_TYPE = "is of a type that is not read"

_NOT_DOCUMENTS = re.compile(r"\..*|~\$.*|node_modules|__pycache__|__MACOSX", re.DOTALL)


@dataclass(frozen=True)
class Files:
    """Its `str` is for messages, and its `key` names its index. Its methods block."""

    root: Path
    traces: Path

    def __str__(self) -> str:
        return str(self.root)

    @property
    def key(self) -> str:
        return os.path.realpath(self.root)

    def stamps(self) -> dict[str, str]:
        """Return, by each document's name, a value that changes when it does."""
        try:
            top = self.root.stat()
            return {"": _stamp(top)} if stat.S_ISREG(top.st_mode) else self._walked(top)
        except (FileNotFoundError, NotADirectoryError):
            raise SearchError(
                f"There are no documents at {self}. Check the path in --search or ICE_SEARCH.",
                fatal=True,
            ) from None

    def _walked(self, top: os.stat_result) -> dict[str, str]:
        """Links are followed last, and only to what has not been seen, so a loop ends."""
        stamps, waiting = {}, [("", top)]
        links: list[tuple[str, os.stat_result]] = []
        seen: set[object] = set()
        with contextlib.suppress(OSError):
            if not os.path.samestat(own := self.traces.stat(), top):
                seen.add((own.st_dev, own.st_ino))
        while waiting or links:
            name, facts = (waiting or links).pop()
            if (identity := (facts.st_dev, facts.st_ino) if facts.st_ino else name) in seen:
                continue
            seen.add(identity)
            if stat.S_ISREG(facts.st_mode):
                stamps[name] = _stamp(facts)
            elif stat.S_ISDIR(facts.st_mode):
                try:
                    with os.scandir(self.root / name) as listing:
                        entries = sorted(listing, key=lambda entry: entry.name, reverse=True)
                except OSError:
                    stamps[name], entries = _stamp(facts), []  # Reading it will say why.
                for entry in entries:
                    if not _NOT_DOCUMENTS.fullmatch(entry.name):
                        with contextlib.suppress(OSError):  # It has gone, or is a dead link.
                            found = f"{name}/{entry.name}" if name else entry.name, entry.stat()
                            (links if entry.is_symlink() else waiting).append(found)
        return stamps

    def read(self, name: str, warn: Warn) -> Iterator[Passage]:
        """Yield a document's passages, or raise `Unreadable`."""
        path = self.root / name
        if os.path.isdir(path):  # noqa: PTH112  # Path.is_dir raises without permission.
            raise Unreadable("is a folder that cannot be listed. Check its permissions")
        if path.suffix.lower() not in SUFFIXES:
            raise Unreadable(OTHER_TYPE)
        blocks = read_blocks(path, warn)
        opening = []
        for block in (block for block in blocks if block.text.strip()):
            opening.append(block)
            if not block.level:
                break
        else:
            raise Unreadable("holds no text")
        # In markup, a first heading is the document's title. Elsewhere it is as often a section's.
        titled = opening[0].level == 1 and path.suffix.lower() in MARKUP
        top = [] if titled or opening[0].text.strip().lower() == path.stem.lower() else [path.stem]
        if path.suffix.lower() in (".docx", ".pdf") and opening[1:] and opening[1].level == 1:
            top.append(" ".join(opening.pop(0).text.split()))  # A title, above the first section.
        outline = outlined(chain(opening, blocks))
        yield from passages(path.stem, (([*top, *open_.values()], b) for open_, b in outline))

    def cited(self, name: str) -> str:
        """Return what a hit's source starts with."""
        return str(self.root / name)


class OnePaper:
    """A paper in memory, with the methods of `Files`."""

    def __init__(self, paper: Paper) -> None:
        self._name, self._outline = paper.document_id, list(blocks_of(paper.paragraphs))
        contents = [[titles, block.text, block.place] for titles, block in self._outline]
        self.key = digest(self._name, contents)

    def __str__(self) -> str:
        return self._name

    def stamps(self) -> dict[str, str]:
        return {"": self.key}

    def read(self, name: str, warn: Warn) -> Iterator[Passage]:
        return passages(self._name, self._outline)

    def cited(self, name: str) -> str:
        return self._name


Documents: TypeAlias = Files | OnePaper


def _stamp(facts: os.stat_result) -> str:
    return f"{facts.st_size} {facts.st_mtime_ns} {facts.st_mode}"
