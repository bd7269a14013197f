"""How indexing and a search, without its reranking, grow with the number of passages.

    python benchmarks/search_scale.py [--files 100 10000] [--passages 10000 100000]

Passages are 60 words drawn from a Zipf law. Each size runs in a process of its own, with a stand-in
embedder whose 384 numbers are random, so the figures are the index's own.
"""

import argparse
import asyncio
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np

from ice._models import NO_USAGE, Embeddings
from ice.recipe import recipe
from ice.search import build_index, retrieve

QUERIES = 200
random = np.random.default_rng(0)
WORDS = np.array([f"w{number}" for number in range(50_000)])
ZIPF = np.cumsum(1 / np.arange(1, len(WORDS) + 1))


class RandomEmbedder:
    async def identity(self):
        return "random"

    async def embed(self, texts):
        return Embeddings(random.standard_normal((len(texts), 384), np.float32), NO_USAGE)


def words(count):
    return " ".join(WORDS[np.searchsorted(ZIPF, random.random(count) * ZIPF[-1])])


async def measure(folder, passages, files):
    for number in range(files):
        text = "\n\n".join(f"{words(60):.<300}" for _ in range(passages // files))
        (folder / f"{number}.txt").write_text(text)
    start = time.process_time()
    assert (await build_index(folder, lambda *progress: None)).passages == passages
    figures = [time.process_time() - start, resource.getrusage(0).ru_maxrss / 1024]
    for embedder in ("fake", "local"):
        with recipe.settings(embedding_model=embedder):
            await retrieve("w1", within=folder)
            start = time.process_time()
            for _ in range(QUERIES):
                await retrieve(words(8), within=folder)
            figures.append((time.process_time() - start) / QUERIES * 1000)
    print(f"{passages:9,}{files:8,}", *(f"{figure:11.1f}" for figure in figures))


def one_size(passages, files):
    with (
        tempfile.TemporaryDirectory() as folder,
        recipe.settings(traces=f"{folder}/.traces", embedding_model="local", reranker="none"),
        patch("ice._models._onnx.LocalEmbedder", lambda source: RandomEmbedder()),
    ):
        asyncio.run(measure(Path(folder), passages, files))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--files", type=int, nargs="+", default=[100, 10_000])
    parser.add_argument("--passages", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--one", type=int, nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.one:
        one_size(*options.one)
    else:
        print(" passages   files index CPU s    index MB    words ms   + meaning", flush=True)
        for files in options.files:
            for passages in options.passages:
                command = [sys.executable, __file__, "--one", str(passages), str(files)]
                subprocess.run(command, check=True)
