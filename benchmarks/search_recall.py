"""How often a search finds the right passage, with and without each stage, beside bm25s.

    python benchmarks/search_recall.py DOCUMENTS QUESTIONS [--every N] [--start N] [--misses]

QUESTIONS is JSONL. A passage is right if it matches the row's regular expression `passage`, has its
`title`, or holds its `answer`. A row with `supporting_titles` needs a passage with each. Rows with
no answer in the documents are skipped. The index is kept in the traces folder, so only a first run
embeds. For its line, install `bm25s`.
"""

import argparse
import asyncio
import importlib.util
import json
import re
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

from ice.recipe import recipe
from ice.search import build_index, retrieve
from ice.search._index import Index
from ice.search._retrieve import files_at

DEPTHS = (1, 3, 5)


def found(row, hits):
    if "passage" in row:
        return any(re.search(row["passage"], hit.text) for hit in hits)
    if titles := row.get("supporting_titles") or ([row["title"]] if "title" in row else None):
        return set(titles) <= {hit.title for hit in hits}
    answers = row["answer"] if isinstance(row["answer"], list) else [row["answer"]]
    return any(answer.lower() in hit.text.lower() for answer in answers for hit in hits)


def peer(place):
    """bm25s as its README sets it up, with an English stemmer, over the same passages."""
    import bm25s
    from Stemmer import Stemmer

    files = files_at(place)
    names = [name for name, file in Index(files.key, files.traces).files().items() if file.earlier]
    passages = [passage for name in names for passage in files.read(name, print)]
    tokenize = partial(bm25s.tokenize, stemmer=Stemmer("english"), show_progress=False)
    model = bm25s.BM25()
    model.index(tokenize([f"{p.title}\n{p.text}" for p in passages]), show_progress=False)

    async def search(query, limit):
        [best], _ = model.retrieve(tokenize([query]), k=limit, show_progress=False)
        return [passages[number] for number in best]

    return search


async def measure(label, search, rows, misses=False):
    await search("a first search loads the models", 1)
    start = time.process_time()
    results = [await search(row["question"], max(DEPTHS)) for row in rows]
    cost = (time.process_time() - start) / len(rows)
    pairs = list(zip(rows, results, strict=True))
    counts = (sum(found(row, hits[:depth]) for row, hits in pairs) for depth in DEPTHS)
    print(f"{label:32}{''.join(f'{count:7}' for count in counts)}{cost * 1000:9.0f}", flush=True)
    for row, hits in pairs if misses else ():
        if not found(row, hits[:3]):
            print(f"  {row['question']} {[hit.source for hit in hits[:3]]}")


async def main(options):
    rows = [json.loads(line) for line in options.questions.read_text("utf-8").splitlines()]
    rows = [row for row in rows if row.get("action", "search") == "search"]
    rows = [row for row in rows if row.get("answer") != "I don't know"]
    rows = rows[options.start :: options.every]
    search = partial(retrieve, within=options.documents)
    with recipe.settings(embedding_model="local", reranker="none"):
        await build_index(options.documents, lambda *progress: None)
        print(f"{f'Of {len(rows)}':32}{''.join(f'  top {n}' for n in DEPTHS)}   CPU ms")
        if importlib.util.find_spec("bm25s"):
            await measure("bm25s", peer(options.documents), rows)
        with recipe.settings(embedding_model="fake"):
            await measure("words", search, rows)
        with patch("ice.search._ranking.MEANING", 1):
            await measure("meaning", search, rows)
        await measure("words and meaning", search, rows)
        with recipe.settings(reranker="local"):
            await measure("words and meaning, reranked", search, rows, options.misses)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("documents", type=Path)
    parser.add_argument("questions", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take one row in this many")
    parser.add_argument("--start", type=int, default=0)
    parser.add_argument("--misses", action="store_true")
    asyncio.run(main(parser.parse_args()))
