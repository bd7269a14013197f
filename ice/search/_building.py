"""Build or renew the whole index of some documents, as `ice index` does."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

from ice._async import in_daemon_thread
from ice._models import NO_USAGE, load_embedder
from ice.agents import embedding_model
from ice.errors import ModelError
from ice.search._collection import require_text
from ice.search._documents import Files
from ice.search._index import Index, storable
from ice.search._reading import outdated, read_changes
from ice.search._retrieve import files_at
from ice.trace import notice

Progress: TypeAlias = Callable[[Literal["files", "passages"], int, int], None]
"""Is told how many files have been read or passages embedded, and of how many."""


@dataclass(frozen=True)
class Indexed:
    files: int
    passages: int
    read: int
    """How many of the files were new or had changed."""
    embedded: int
    cost: float | None
    problems: dict[str, str]
    """Why each file was not read, or not in full."""


async def build_index(place: str | os.PathLike[str], progress: Progress) -> Indexed:
    documents = files_at(place)
    index = Index(documents.key, documents.traces)
    changed = await in_daemon_thread(lambda: _read(documents, index, progress))
    require_text(documents, files := index.files())
    embedded, usage = 0, NO_USAGE
    if (name := embedding_model()) != "fake":  # It knows no meanings.
        from ice.search._vectors import Embedding

        embedder = load_embedder(name)
        embedding = Embedding(embedder, await embedder.identity(), index)
        with await in_daemon_thread(index.lock("embed").acquire):
            missing = index.count_unembedded(embedding.model)
            try:
                embedded = await embedding.store_missing(
                    progress=lambda done: progress("passages", done, max(missing, done))
                )
            except ModelError:
                notice("The files have been read, and can be searched by their words.")
                raise
        usage = embedding.usage
    return Indexed(
        files=sum(file.earlier > 0 for file in files.values()),
        passages=sum(file.earlier for file in files.values()),
        read=sum(files[name].earlier > 0 for name in changed if name in files),
        embedded=embedded,
        cost=usage.cost,
        problems={
            storable(documents.cited(name)): file.problem
            for name, file in sorted(files.items())
            if file.problem
        },
    )


def _read(documents: Files, index: Index, progress: Progress) -> list[str]:
    stamps = documents.stamps()
    changed = outdated(stamps, index.files())
    with index.lock("read"):
        for done, total in read_changes(documents, stamps, index):
            progress("files", done, total)
    return changed
