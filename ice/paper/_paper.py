"""Load a document from a file."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ice.errors import IceError
from ice.paper._block import Unreadable
from ice.paper._paragraph import Paragraph, paragraphs
from ice.paper._readers import read_blocks
from ice.trace import notice


class PaperError(IceError, ValueError):
    """A document could not be read."""


@dataclass
class Paper:
    """A document. Its `document_id` is the name of its file."""

    paragraphs: list[Paragraph]
    document_id: str = "unknown"

    @classmethod
    def load(cls, file: str | os.PathLike[str]) -> Self:
        """Read a file that a search could. Raises `PaperError`, which says what is wrong."""
        path = Path(file).expanduser()
        try:
            blocks = read_blocks(path, lambda loss: notice(f"{path} {loss}.", warning=True))
            found = list(paragraphs(blocks))
        except Unreadable as error:
            raise PaperError(f"{path} {error}.") from None
        if not found:
            raise PaperError(f"{path} holds no paragraphs. Check that it is the right file.")
        if len(found) < 3:
            notice(f"{path} has under three paragraphs. Check that it is whole.", warning=True)
        return cls(found, path.name)

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.paragraphs))

    def sentences(self) -> Iterator[str]:
        for paragraph in self.paragraphs:
            yield from paragraph.sentences

    def nonempty_paragraphs(self) -> list[Paragraph]:
        return [paragraph for paragraph in self.paragraphs if not paragraph.is_empty()]
