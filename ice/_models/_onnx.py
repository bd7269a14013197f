"""Embedding and reranking models in this process, on ONNX Runtime."""

import asyncio
import functools
import logging
import math
import os
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from ice._async import in_daemon_thread, queued
from ice._models._machine import threads
from ice._models._protocol import Embeddings, Usage
from ice._text import shorten
from ice._values import digest
from ice.errors import ModelError

EMBEDDER = "ibm-granite/granite-embedding-107m-multilingual"
RERANKER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
MAX_TOKENS = 256
"""How much of a text is read by a model that does not say."""

_ONNX, _CHECKPOINT, _TOKENIZER = "onnx/model_quantized.onnx", "model.safetensors", "tokenizer.json"
_CONFIGS = ("config.json", "sentence_bert_config.json", "1_Pooling/config.json")
_HUB_SECONDS = 15

logger = logging.getLogger("ice")


class _LocalEncoder:
    job: str
    flag: str
    default: str
    advice = ""

    def __init__(self, source: str) -> None:
        self._source = source or self.default
        self.name = f"local:{self._source}"

    async def identity(self) -> str:
        files = (
            Path(self._source).expanduser() / name for name in (_ONNX, _CHECKPOINT, _TOKENIZER)
        )
        return f"onnx {self._source} {[file.stat().st_mtime_ns for file in files if file.exists()]}"

    async def _run(
        self, inputs: Sequence[str | tuple[str, str]]
    ) -> tuple[list[list[float]], Usage]:
        session = _session(self._source, os.getpid())
        try:
            if not session.loaded:
                with queued():
                    await in_daemon_thread(lambda: session.load(self.job, self.advice))
        except Exception as error:  # The hub and the runtime share no narrower class.
            cause = shorten(str(error), 200).rstrip(".")
            raise ModelError(
                f"Could not load the {self.job} {self._source}: {cause}. Check the network, or"
                f" give {self.flag} local:<folder with {_TOKENIZER}, and {_CHECKPOINT} or"
                f" {_ONNX}>.{self.advice}",
                fatal=True,
            ) from None
        # One at a time: quantisation is scaled by the batch, and a result must not depend on that.
        found = [await asyncio.wrap_future(session.thread.submit(session, each)) for each in inputs]
        usage = Usage(self.name, sum(tokens for _, tokens in found), 0, cost=0.0)
        return [output for output, _ in found], usage


class LocalEmbedder(_LocalEncoder):
    job, flag, default = "embedding model", "--embedding-model", EMBEDDER

    async def embed(self, texts: Sequence[str]) -> Embeddings:
        return Embeddings(*await self._run(texts))


class LocalReranker(_LocalEncoder):
    job, flag, default = "reranker", "--reranker", RERANKER
    advice = " To do without it: --reranker none"

    async def odds(self, query: str, texts: Sequence[str]) -> list[float]:
        """Return the odds that each text answers the query."""
        outputs, _ = await self._run([(query, text) for text in texts])
        if any(len(output) != 1 for output in outputs):
            raise ModelError(f"{self._source} is not a reranker. Change --reranker.", fatal=True)
        return [math.exp(logit) for [logit] in outputs]


class _Session:
    def __init__(self, source: str) -> None:
        self.thread = ThreadPoolExecutor(1, "ice-encoder")
        self.loaded = False
        self._source = source
        self._loading = threading.Lock()

    def load(self, job: str, advice: str) -> None:
        import onnxruntime  # type: ignore[import-untyped]
        from tokenizers import Tokenizer, Truncation

        with self._loading:
            if self.loaded:
                return
            folder = _folder(self._source, job, advice)
            model = folder / _ONNX if (folder / _ONNX).exists() else _converted(folder)
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = threads()
            # Spinning threads would take the cores from the language model.
            options.add_session_config_entry("session.intra_op.allow_spinning", "0")
            self._model = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
            facts = self._model.get_modelmeta().custom_metadata_map
            self._truncation = Truncation(int(facts.get("max_tokens", MAX_TOKENS)))
            self._tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER)).compile()
            self.loaded = True

    def __call__(self, text: str | tuple[str, str]) -> tuple[list[float], int]:
        """Return the mean of the model's outputs for a text or a pair, and the count of tokens."""
        tokens = self._tokenizer.encode(
            _readable(text) if isinstance(text, str) else tuple(map(_readable, text)),
            encode_special_tokens=True,  # "<s>" in a document is text.
            padding=None,
            truncation=self._truncation,
        )
        inputs: dict[str, Any] = {
            "input_ids": tokens.ids,
            "attention_mask": tokens.attention_mask,
            "token_type_ids": tokens.type_ids,
        }
        feed = {wanted.name: [inputs[wanted.name]] for wanted in self._model.get_inputs()}
        output = self._model.run(None, feed)[0]
        return output.reshape(-1, output.shape[-1]).mean(axis=0).tolist(), len(tokens)


@functools.cache
def _session(source: str, process: int) -> _Session:
    """A fork has none of its parent's threads, so each process has its own session."""
    return _Session(source)


def _readable(text: str) -> str:
    return text[: MAX_TOKENS * 64].encode(errors="replace").decode()


def _folder(source: str, job: str, advice: str) -> Path:
    """Find a model's files. After the first time it needs no network."""
    if (folder := Path(source).expanduser()).is_dir():
        return folder
    import huggingface_hub as hub

    if isinstance(cached := hub.try_to_load_from_cache(source, _TOKENIZER), str):
        folder = Path(cached).parent
        if (folder / _ONNX).exists() or (folder / _CHECKPOINT).exists():
            return folder
    # With no network this fails at once, where the listing would try again for 23 seconds.
    hub.model_info(source, timeout=_HUB_SECONDS)
    listing = hub.list_repo_tree(source, recursive=True)
    sizes = {file.path: file.size for file in listing if isinstance(file, hub.RepoFile)}
    configs = [name for name in _CONFIGS if name in sizes]
    # The tokenizer comes last, to show that the rest is there.
    names = [_ONNX, _TOKENIZER] if _ONNX in sizes else [*configs, _CHECKPOINT, _TOKENIZER]
    if missing := [name for name in names if name not in sizes]:
        raise FileNotFoundError(f"It has no {missing[0]}")
    megabytes = sum(sizes[name] for name in names) / 1e6
    logger.warning("Downloading the %s %s (%.0f MB), once.%s", job, source, megabytes, advice)
    *_, tokenizer = [hub.hf_hub_download(source, name) for name in names]
    return Path(tokenizer).parent


def _converted(folder: Path) -> Path:
    from filelock import FileLock
    from huggingface_hub import cached_assets_path

    name = digest(str(folder.absolute()), (folder / _CHECKPOINT).stat().st_mtime_ns)
    target = cached_assets_path("ice-recipes", "encoders") / f"{name}.onnx"
    if not target.exists():
        from ice._models._bert import convert

        with FileLock(target.with_suffix(".lock")):
            if not target.exists():
                convert(folder, partial := target.with_suffix(".partial"))
                partial.replace(target)
    return target
